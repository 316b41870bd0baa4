package mesosclient

import (
	"io"
	"time"
)

// missedHeartbeats is how many intervals of silence end a subscription.
const missedHeartbeats = 3

// watchdog calls expire when one Read waits too long. Timing single reads
// means that neither a busy caller nor a large event counts as silence.
type watchdog struct {
	stream io.Reader
	limit  time.Duration // zero is no limit
	expire func()
}

func (w *watchdog) Read(p []byte) (int, error) {
	if w.limit > 0 {
		defer time.AfterFunc(w.limit, w.expire).Stop()
	}
	return w.stream.Read(p)
}

// silenceLimit is zero for a master that promises no heartbeats.
func silenceLimit(intervalSeconds float64) time.Duration {
	if intervalSeconds > 0 {
		seconds := min(missedHeartbeats*intervalSeconds, (24 * time.Hour).Seconds())
		return time.Duration(seconds * float64(time.Second))
	}
	return 0
}
