package e2e

import (
	"syscall"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/berth/berth/internal/devmesos"
)

// BenchmarkFailover times a change of leader with the default lease, from the
// signal until the master has taken the next leader's ACCEPT for a service that
// `berth apply` brought after the signal. The ratio is to the target.
func BenchmarkFailover(b *testing.B) {
	const lease = 3 * time.Second
	for _, test := range []struct {
		name   string
		signal syscall.Signal
		target time.Duration
	}{
		{"SIGKILL", syscall.SIGKILL, lease + time.Second},
		{"SIGTERM", syscall.SIGTERM, 500 * time.Millisecond},
	} {
		b.Run(test.name, func(b *testing.B) {
			r := startRig(b, devmesos.Config{})
			tap := startTap(b, r.master)
			for range 3 {
				r.startScheduler("--master", tap.address)
			}
			r.apply(keeper("db", 3), "--wait")
			db := r.instances("db")

			var seconds []float64
			for b.Loop() {
				leader := r.leader()
				var placed time.Time
				sprung := tap.watch(b, mesos.Offer_Operation_RESERVE, func() { placed = time.Now() })
				start := time.Now()
				// Until it has ended, the old leader could still place the service itself.
				leader.stop(test.signal)
				r.apply(keeper("new", 1))
				sprung()
				seconds = append(seconds, placed.Sub(start).Seconds())

				r.awaitReady("new", 1)
				r.run("delete", "new", "--purge", "--yes", "--wait")
				r.startScheduler("--master", tap.address)
			}
			r.checkUntouched(db...)
			b.Logf("seconds: %.3f", seconds)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(middle(seconds), "failover-s")
			b.ReportMetric(middle(seconds)/test.target.Seconds(), "ratio")
		})
	}
}
