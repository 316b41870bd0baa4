package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	osuser "os/user"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/berth/berth/internal/mesosclient"
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/volumes"
)

const deployed = 3

// BenchmarkApplyToRunning times `berth apply --wait`, from the start of that
// process to its end, in turns with the floor on the same master. FLOOR may
// name a program to use as the floor: it is run as `FLOOR master floor count`,
// and prints seconds.
func BenchmarkApplyToRunning(b *testing.B) {
	d := startDev(b)
	file := fmt.Sprintf(`{name: db, instances: %d, command: sleep 600, resources: {cpus: 0.1, memory: 32},
  volumes: [{name: data, size: 16}], placement: ["hostname:UNIQUE"]}`, deployed)
	var berth, floors []float64
	for b.Loop() {
		floors = append(floors, floor(b, d.site, len(floors)))
		start := time.Now()
		d.apply(file, "--wait")
		berth = append(berth, time.Since(start).Seconds())
		d.run("delete", "db", "--purge", "--yes", "--wait")
		awaitIdle(b, d.site)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(middle(berth), "berth-s")
	b.ReportMetric(middle(floors), "floor-s")
	b.ReportMetric(middle(berth)/middle(floors), "ratio")
}

func middle(seconds []float64) float64 { return slices.Sorted(slices.Values(seconds))[len(seconds)/2] }

// awaitIdle keeps the executors of one turn from slowing the next.
func awaitIdle(b *testing.B, s *site) {
	eventually(b, func() error {
		if left := slices.DeleteFunc(processesIn(s.mesosDir), func(pid int) bool {
			cwd, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
			return !strings.Contains(cwd, "/runs/")
		}); len(left) > 0 {
			return fmt.Errorf("processes %v are left", left)
		}
		return nil
	})
}

func floor(b *testing.B, s *site, turn int) float64 {
	defer awaitIdle(b, s)
	program := os.Getenv("FLOOR")
	if program == "" {
		return bareDeployment(b, s.master, turn).Seconds()
	}
	out, err := exec.Command(program, s.master, "floor", fmt.Sprint(deployed)).Output()
	must(b, err)
	seconds, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	must(b, err)
	return seconds
}

// bareDeployment is the least that any scheduler could do: it stores nothing,
// and sends one ACCEPT to each agent.
func bareDeployment(b *testing.B, master string, turn int) time.Duration {
	const role = "floor"
	client, err := mesosclient.New(mesosclient.Config{Masters: []string{master}})
	must(b, err)
	defer client.Close()
	me, err := osuser.Current()
	must(b, err)
	ctx, cancel := context.WithTimeout(b.Context(), patience)
	defer cancel()
	sub, err := client.Subscribe(ctx, mesos.FrameworkInfo{Name: role, Roles: []string{role}, User: me.Username, Checkpoint: new(true),
		Capabilities: []mesos.FrameworkInfo_Capability{
			{Type: mesos.FrameworkInfo_Capability_MULTI_ROLE}, {Type: mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT},
		}}, []string{role}, mesosclient.Hooks{})
	must(b, err)
	// With no failover timeout, closing the stream ends the tasks.
	defer sub.Close()

	start := time.Now()
	must(b, sub.Call(ctx, calls.Revive()))
	for launched, running := 0, 0; running < deployed; {
		event, err := sub.Next()
		must(b, err)
		for _, offer := range event.GetOffers().GetOffers() {
			var operations calls.OfferOperations
			if launched++; launched <= deployed {
				operations = bareOperations(offer, role, fmt.Sprint(turn, "-", launched))
			}
			must(b, sub.Call(ctx, calls.Accept(operations.WithOffers(offer.ID)).With(calls.RefuseSeconds(time.Minute))))
		}
		if status := event.GetUpdate().GetStatus(); event.Type == mesosapi.Event_UPDATE {
			if status.GetState() == mesos.TASK_RUNNING {
				running++
			} else if status.GetState() != mesos.TASK_STARTING {
				b.Fatalf("%s: %s", status.GetState(), status.GetMessage())
			}
			must(b, sub.Call(ctx, calls.Acknowledge(status.AgentID.Value, status.TaskID.Value, status.UUID)))
		}
	}
	return time.Since(start)
}

func bareOperations(offer mesos.Offer, role, id string) calls.OfferOperations {
	owner := reservations.NewOwner(reservations.Label{Installation: role, Service: role, Generation: 1, Claim: reservations.ClaimID(id)}, role, "")
	whole := reservations.Sum(
		reservations.Resource{Name: reservations.CPUs, Amount: reservations.Unit / 10},
		reservations.Resource{Name: reservations.Memory, Amount: 32 * reservations.Unit},
		reservations.Resource{Name: reservations.Disk, Amount: 16 * reservations.Unit, Volume: id, Path: "data"})
	return calls.OfferOperations{owner.Reserve(whole), volumes.Create(owner, whole), calls.OpLaunch(mesos.TaskInfo{
		Name: id, TaskID: mesos.TaskID{Value: id}, AgentID: offer.AgentID, Resources: owner.Mesos(whole), Command: &mesos.CommandInfo{Value: new("sleep 600")}})}
}
