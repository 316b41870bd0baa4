package conformance

import (
	"net/http"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/berth/berth/internal/devmesos"
)

func TestPlacementAndReleaseEachTakeOneAccept(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	f.accept(f.offer(), reserve("reserve", claim()...), create("create", volume()), launch("t", onVolume(), "touch data/file"))
	f.feedback("reserve", "FINISHED+")
	f.feedback("create", "FINISHED+")
	f.expect("t", starting, running, finished)
	check(t, "the data exists", exists(c.dataFile()), true)

	f.accept(f.offerOf(wholeClaim...), destroy("destroy", volume()), unreserve("unreserve", claim()...))
	f.feedback("destroy", "FINISHED+")
	f.feedback("unreserve", "FINISHED+")
	check(t, "the data exists", exists(c.dataFile()), false)
	check(t, "the next offer", unreserved(f.offerOf().Resources), wholeAgent)
}

func TestAcceptIsNoTransaction(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	f.accept(f.offer(),
		reserve("first", cpus()), reserve("too much", labelled("a", scalar("disk", 5000))), create("create", volume()),
		launch("t", onVolume(), "true"), reserve("last", labelled("b", scalar("mem", 8))), launch("other", plain(), "true"))
	f.feedback("first", "FINISHED+")
	f.feedback("too much", "ERROR")
	f.feedback("create", "ERROR")
	f.feedback("last", "FINISHED+")
	f.expect("t", invalid)
	f.expect("other", starting, running, finished)
	c.holds("a cpus 0.5", "b mem 8")
}

func TestUnreserveBeforeDestroyLeavesTheReservation(t *testing.T) {
	c := start(t)
	f, offer := c.idleVolume()
	f.accept(offer, unreserve("plain", claim()...), unreserve("as a volume", volume()), destroy("destroy", volume()))
	f.feedback("plain", "ERROR")
	f.feedback("as a volume", "ERROR")
	f.feedback("destroy", "FINISHED+")
	c.holds(bareClaim...)
}

func TestRepeatedReserveDoubles(t *testing.T) {
	c := start(t)
	f, offer := c.idleVolume()
	f.accept(offer, reserve("reserve", claim()...), create("create", volume()))
	f.feedback("reserve", "FINISHED+")
	f.feedback("create", "ERROR")
	c.holds("a cpus 1", "a disk 64", "a disk 64 volume a")
}

func TestInvalidOperationsChangeNothing(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	changed := func(r mesos.Resource, change func(*mesos.Resource)) mesos.Resource { change(&r); return r }
	bad := []mesos.Offer_Operation{
		reserve("no reservation", scalar("cpus", 1)),
		reserve("another role", changed(cpus(), func(r *mesos.Resource) { r.Reservations[0].Role = new("other") })),
		reserve("another principal", changed(cpus(), func(r *mesos.Resource) { r.Reservations[0].Principal = new("other") })),
		reserve("no principal", changed(cpus(), func(r *mesos.Resource) { r.Reservations[0].Principal = nil })),
		reserve("static", changed(cpus(), func(r *mesos.Resource) { r.Reservations[0].Type = mesos.Resource_ReservationInfo_STATIC.Enum() })),
		reserve("negative", labelled("a", scalar("cpus", -1))),
		reserve("unknown resource", labelled("a", scalar("unobtainium", 1))),
		reserve("foreign port", labelled("a", ports(80, 80))),
		create("unreserved disk", persistent("a", scalar("disk", 64))),
		create("another label", persistent("a", labelled("b", scalar("disk", 64)))),
		create("slash in the ID", persistent("a/b", disk())),
		create("read-only", changed(volume(), func(r *mesos.Resource) { r.Disk.Volume.Mode = mesos.RO.Enum() })),
		create("host path", changed(volume(), func(r *mesos.Resource) { r.Disk.Volume.HostPath = new("elsewhere") })),
		create("another creator", changed(volume(), func(r *mesos.Resource) { r.Disk.Persistence.Principal = new("other") })),
		destroy("no such volume", volume()),
		unreserve("more than held", labelled("a", scalar("cpus", 0.501))),
		unreserve("empty DiskInfo", changed(disk(), func(r *mesos.Resource) { r.Disk = &mesos.Resource_DiskInfo{} })),
		unreserve("no labels", changed(cpus(), func(r *mesos.Resource) { r.Reservations[0].Labels = nil })),
	}
	f.accept(f.offer(), append([]mesos.Offer_Operation{reserve("", claim()...)}, bad...)...)
	for _, op := range bad {
		check(t, "the agent of an error", f.feedback(op.ID.Value, "ERROR").UpdateOperationStatus.Status.AgentID, nil)
	}
	c.holds(bareClaim...)
}

func TestFailureWithoutAnIDIsSilent(t *testing.T) {
	f := start(t).subscribe()
	f.accept(f.offer(), reserve("", labelled("a", scalar("cpus", 100))), reserve("witness", cpus()))
	f.feedback("witness", "FINISHED+")
	f.none("feedback", ofType(scheduler.Event_UPDATE_OPERATION_STATUS))
}

func TestOneBadOfferVoidsTheAccept(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	spent := f.offer()
	f.decline(0, spent)
	for _, second := range []func(mesos.Offer) mesos.Offer{
		func(mesos.Offer) mesos.Offer { return spent },
		func(same mesos.Offer) mesos.Offer { return same },
	} {
		valid := f.offerOf()
		f.acceptAll([]mesos.Offer{valid, second(valid)}, 0, reserve("reserve", cpus()), launch("t", plain(), "true"))
		f.feedback("reserve", "ERROR")
		f.expect("t", "DROPPED/INVALID_OFFERS/master")
	}
	check(t, "the returned offer", unreserved(f.offerOf().Resources), wholeAgent)
}

func TestOffersOfOneAgentCombine(t *testing.T) {
	f, agent := start(t).service()
	rest := f.offerOf()
	f.kill("t", agent)
	freed := f.offer()
	check(t, "the second offer", reserved(freed.Resources), wholeClaim)
	f.acceptAll([]mesos.Offer{rest, freed}, 0, launch("both", append(plain(), onVolume()...), "test -e data/file"))
	f.expect("both", starting, running, finished)
}

func TestOffersOfTwoAgentsDoNotCombine(t *testing.T) {
	f := start(t, func(cfg *devmesos.Config) {
		cfg.Agents = append(cfg.Agents, devmesos.Agent{Hostname: "agent-2", CPUs: 1, MemMiB: 64})
	}).subscribe()
	f.acceptAll([]mesos.Offer{f.offer(), f.offer()}, 0, launch("t", plain(), "true"))
	f.expect("t", "DROPPED/INVALID_OFFERS/master")
}

func TestScalarsCountInThousandths(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	part := func(value float64) mesos.Resource { return labelled("a", scalar("cpus", value)) }
	f.accept(f.offer(), reserve("", part(0.1)), reserve("", part(0.2)), reserve("", part(0.0014)))
	f.accept(f.offerOf("a cpus 0.301"), unreserve("unreserve", part(0.3006)))
	f.feedback("unreserve", "FINISHED+")
	c.holds()
}

func TestLabelOrderIsIrrelevant(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	a, b := mesos.Label{Key: "claim", Value: new("a")}, mesos.Label{Key: "flag"}
	made, asked := cpus(), cpus()
	made.Reservations[0].Labels.Labels = []mesos.Label{a, b}
	b.Value = new("") // An absent value equals an empty one.
	asked.Reservations[0].Labels.Labels = []mesos.Label{b, a}
	f.accept(f.offer(), reserve("", made), unreserve("unreserve", asked))
	f.feedback("unreserve", "FINISHED+")
	c.holds()
}

func TestSetsAndPorts(t *testing.T) {
	c := start(t, func(cfg *devmesos.Config) { cfg.Agents[0].Sets = map[string][]string{"slots": {"x", "y", "z"}} })
	f := c.subscribe()
	f.accept(f.offer(),
		reserve("", labelled("a", ports(31010, 31011)), labelled("a", slots("x"))),
		reserve("", labelled("a", ports(31012, 31012)), labelled("a", slots("y"))),
		reserve("taken port", labelled("b", ports(31012, 31013))), reserve("taken item", labelled("b", slots("y", "z"))),
		launch("t", append(plain(), labelled("a", ports(31011, 31011)), labelled("a", slots("x"))), "sleep 600"))
	f.feedback("taken port", "ERROR")
	f.feedback("taken item", "ERROR")
	f.expect("t", starting, running)
	c.holds("a ports 31010-31012", "a slots x y")
	check(t, "the rest", unreserved(f.offerOf("a ports 31010-31010 31012-31012", "a slots y").Resources),
		[]string{"cpus 3.9", "disk 1024", "mem 992", "ports 31000-31009 31013-31099", "slots z"})
}

func TestFeedbackIsKeptUntilAcknowledged(t *testing.T) {
	c := start(t)
	f := c.subscribe(manualAcks)
	offer := f.offer()
	f.accept(offer, reserve("reserve", cpus()))
	first := f.feedback("reserve", "FINISHED+")
	check(t, "the feedback's agent", first.UpdateOperationStatus.Status.AgentID, &offer.AgentID)
	check(t, "reconciling it", f.reconcileOperation("reserve", &offer.AgentID), "FINISHED")
	f.call(&scheduler.Call{Type: scheduler.Call_RECONCILE_OPERATIONS, ReconcileOperations: &scheduler.Call_ReconcileOperations{}})
	f.feedback("reserve", "FINISHED")
	check(t, "GET_OPERATIONS", len(c.view(master.Call_GET_OPERATIONS).GetOperations.Operations), 1)

	incomplete, _ := acknowledgement(first)
	incomplete.AcknowledgeOperationStatus.AgentID = nil
	check(t, "acknowledging without the agent", f.status(incomplete), http.StatusBadRequest)
	retried := f.feedback("reserve", "FINISHED+")
	check(t, "the retry's UUID", retried.UpdateOperationStatus.Status.UUID, first.UpdateOperationStatus.Status.UUID)

	f.ack(first)
	check(t, "reconciling it once acknowledged", f.reconcileOperation("reserve", &offer.AgentID), "UNKNOWN")
	check(t, "GET_OPERATIONS", len(c.view(master.Call_GET_OPERATIONS).GetOperations.Operations), 0)
	c.holds("a cpus 0.5")
}
