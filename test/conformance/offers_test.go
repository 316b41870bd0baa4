package conformance

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

const forever = 3600

var wholeAgent = []string{"cpus 4", "disk 1024", "mem 1024", "ports 31000-31099"}

func (f *framework) noOffer() {
	f.t.Helper()
	f.allocate()
	f.none("offer", isOffer)
}

func TestOfferDescribesTheAgent(t *testing.T) {
	c := start(t)
	offer := c.subscribe().offer()
	check(t, "the hostname", offer.Hostname, host)
	check(t, "the agent", offer.AgentID, c.agentID())
	check(t, "the address", offer.URL.Address.GetIP(), "127.0.0.1")
	check(t, "the resources", unreserved(offer.Resources), wholeAgent)
	for _, r := range offer.Resources {
		check(t, "the allocation of "+r.Name, r.AllocationInfo.GetRole(), role)
		check(t, "the legacy role of "+r.Name, r.Role, nil)
	}
	var attributes []string
	for _, a := range offer.Attributes {
		attributes = append(attributes, fmt.Sprintf("%s %s %q %v", a.Name, a.Type, a.Text.GetValue(), a.Scalar.GetValue()))
	}
	slices.Sort(attributes)
	check(t, "the attributes", attributes, []string{`level SCALAR "" 2`, `rack TEXT "a" 0`})
}

func TestOffersWithoutRefinementUseTheLegacyFormat(t *testing.T) {
	c := start(t)
	f, _ := c.idleVolume()
	f.disconnect()
	var roles []string
	for _, r := range c.subscribe(without(mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT)).offer().Resources {
		check(t, "the stack of "+r.Name, r.Reservations, nil)
		if r.Reservation != nil {
			roles = append(roles, r.GetRole()+" "+r.Reservation.GetPrincipal())
		}
	}
	check(t, "the reservations", roles, []string{"store tester", "store tester"})
}

func TestDeclineFiltersUntilRevive(t *testing.T) {
	f := start(t, withClock).subscribe()
	f.decline(forever, f.offer())
	f.noOffer()
	f.revive()
	check(t, "the offer after REVIVE", unreserved(f.offer().Resources), wholeAgent)
}

func TestFilterExpires(t *testing.T) {
	f := start(t).subscribe()
	offer := f.offer()
	declined := time.Now()
	f.decline(2, offer)
	f.offer()
	check(t, "the filter lasted", time.Since(declined) >= 2*time.Second, true)
}

func TestFreedResourcesBreakThroughAFilter(t *testing.T) {
	c := start(t, withClock)
	f, agent := c.service()
	f.decline(forever, f.offerOf())
	f.noOffer()
	f.kill("t", agent)
	offer := f.offer()
	check(t, "the reservations", reserved(offer.Resources), wholeClaim)
	check(t, "the rest", unreserved(offer.Resources), []string{"cpus 3.5", "disk 960", "mem 1024", "ports 31000-31099"})
}

func TestAcceptDoesNotFilterItsResults(t *testing.T) {
	f := start(t).subscribe()
	f.acceptAll([]mesos.Offer{f.offer()}, forever, reserve("", claim()...))
	check(t, "the next offer", reserved(f.offer().Resources), bareClaim)
}

func TestSuppressWithholdsEvenVolumes(t *testing.T) {
	c := start(t, withClock)
	f := c.subscribe()
	offer := f.offer()
	f.call(&scheduler.Call{Type: scheduler.Call_SUPPRESS})
	f.accept(offer, reserve("", claim()...), create("create", volume()))
	f.feedback("create", "FINISHED+")
	f.noOffer()
	f.revive()
	check(t, "the offer after REVIVE", reserved(f.offer().Resources), wholeClaim)
}

func TestSubscribingReplacesSuppression(t *testing.T) {
	c := start(t, withClock)
	f := c.subscribe(func(f *framework) { f.suppressed = []string{role} })
	f.noOffer()
	check(t, "the successor's offer", unreserved(c.subscribe(succeeding(f)).offer().Resources), wholeAgent)
}

func TestTakeoverInheritsFilters(t *testing.T) {
	c := start(t, withClock)
	old := c.subscribe()
	old.decline(forever, old.offer())
	f := c.subscribe(succeeding(old))
	f.noOffer()
	f.revive()
	check(t, "the offer after REVIVE", unreserved(f.offer().Resources), wholeAgent)
}

func TestHeldOfferStarvesOthers(t *testing.T) {
	c := start(t, withClock)
	holder := c.subscribe()
	offer := holder.offer()
	other := c.subscribe(inRole("other"))
	other.noOffer()
	holder.decline(forever, offer)
	check(t, "the other's offer", unreserved(other.offer().Resources), wholeAgent)
}

func TestReservationsAreOfferedToTheRoleAndItsDescendants(t *testing.T) {
	c := start(t)
	f, _ := c.idleVolume()
	f.disconnect()
	check(t, "offered to another role", reserved(c.subscribe(inRole("other")).offer().Resources), nil)
	check(t, "offered to a child role", reserved(c.subscribe(inRole(role+"/child")).offer().Resources), wholeClaim)
}

func TestLeftoverOfOnlyDiskIsHiddenUnlessTheMinimumIsLifted(t *testing.T) {
	f := start(t, withClock).subscribe()
	f.accept(f.offer(), launch("hog", []mesos.Resource{scalar("cpus", 4), scalar("mem", 1024)}, "sleep 600"))
	f.expect("hog", starting, running)
	f.revive()
	f.noOffer()
	check(t, "UPDATE_FRAMEWORK", f.update(offerMinimum()), http.StatusOK)
	offer := f.take("the leftover", func(e *scheduler.Event) bool { return isOffer(e) && e.Offers.Offers[0].Hostname == host })
	check(t, "the leftover", unreserved(offer.Offers.Offers[0].Resources), []string{"disk 1024", "ports 31000-31099"})
}
