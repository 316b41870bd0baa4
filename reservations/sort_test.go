package reservations

import (
	"slices"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"pgregory.net/rapid"
)

func TestSortGivesEachClaimOnlyItsOwn(t *testing.T) {
	successor, stranger := ledger, ledger
	successor.Generation, successor.Claim = 2, "c2"
	stranger.Installation = "staging"
	rapid.Check(t, func(t *rapid.T) {
		var offer []mesos.Resource
		add := func(owner Owner) Resources {
			rs := drawResources(t)
			offer = append(offer, owner.Mesos(rs)...)
			return rs
		}
		wantFree, want := add(Owner{}), map[Label]Resources{}
		for _, label := range []Label{ledger, successor} {
			if rs := add(NewOwner(label, "role", "principal")); len(rs) > 0 {
				want[label] = rs
			}
		}
		add(NewOwner(stranger, "role", "principal"))

		free, ours := Sort(rapid.Permutation(offer).Draw(t, "order"), "berth")
		got := map[Label]Resources{}
		for i, r := range ours {
			if got[r.Owner.Label] = r.Resources; i > 0 && ours[i-1].Owner.Label.Claim >= r.Owner.Label.Claim {
				t.Fatalf("claim %s is out of order", r.Owner.Label.Claim)
			}
		}
		same(t, "free", wantFree, free)
		same(t, "reservations", want, got)
	})
}

func TestSortDropsWhatIsNotOursToUse(t *testing.T) {
	type stack = []mesos.Resource_ReservationInfo
	mine := NewOwner(ledger, "role", "").stack[0]
	static := mesos.Resource_ReservationInfo{Type: mesos.Resource_ReservationInfo_STATIC.Enum(), Role: new("role"), Labels: ledger.Mesos()}
	unlabelled := mesos.Resource_ReservationInfo{Type: mesos.Resource_ReservationInfo_DYNAMIC.Enum(), Role: new("role/child")}
	for name, change := range map[string]func(*mesos.Resource){
		"static":                     func(m *mesos.Resource) { m.Reservations = stack{static} },
		"unlabelled":                 func(m *mesos.Resource) { m.Reservations = stack{unlabelled} },
		"refined by another":         func(m *mesos.Resource) { m.Reservations = stack{mine, unlabelled} },
		"reserved in the old format": func(m *mesos.Resource) { m.Role = new("role") },
		"revocable":                  func(m *mesos.Resource) { m.Revocable = &mesos.Resource_RevocableInfo{} },
		"shared":                     func(m *mesos.Resource) { m.Reservations, m.Shared = stack{mine}, &mesos.Resource_SharedInfo{} },
		"from a provider":            func(m *mesos.Resource) { m.ProviderID = &mesos.ResourceProviderID{Value: "csi"} },
		"a raw disk":                 func(m *mesos.Resource) { m.Disk.Source.Type = mesos.Resource_DiskInfo_Source_RAW },
	} {
		offer := Owner{}.Mesos(Sum(disk(pathDisk, 10, "")))
		change(&offer[0])
		if free, ours := Sort(offer, "berth"); len(free) > 0 || len(ours) > 0 {
			t.Errorf("%s: %s is free, and %d reservations are ours", name, free, len(ours))
		}
	}
}

// The operator API gives each resource in both formats.
func TestSortReadsBothFormatsAtOnce(t *testing.T) {
	cpus := Sum(scalar(CPUs, 1))
	agent := slices.Concat(Owner{}.Mesos(cpus), NewOwner(ledger, "role", "").Mesos(cpus))
	agent[0].Role, agent[1].Role = new("*"), new("role")
	free, ours := Sort(agent, "berth")
	same(t, "free", cpus, free)
	same(t, "reservations", 1, len(ours))
}

func TestOperationsNameAReservationAsMesosHoldsIt(t *testing.T) {
	held := NewOwner(ledger, "role/child", "an earlier principal").Mesos(Sum(scalar(CPUs, 1)))
	top := held[0].Reservations[0]
	top.Labels.Labels = append(top.Labels.Labels, mesos.Label{Key: "team"})
	held[0].Reservations = []mesos.Resource_ReservationInfo{{Type: mesos.Resource_ReservationInfo_STATIC.Enum(), Role: new("role")}, top}

	_, ours := Sort(held, "berth")
	same(t, "UNRESERVE", held, ours[0].Owner.Unreserve(ours[0].Resources).Unreserve.Resources)
}

func TestReserveAndUnreserveNameValidPlainResources(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		principal := rapid.SampledFrom([]string{"", "principal"}).Draw(t, "principal")
		owner, rs := NewOwner(ledger, "role", principal), drawResources(t).Plus(Sum(scalar(CPUs, 1)))
		reserve, unreserve := owner.Reserve(rs), owner.Unreserve(rs)
		same(t, "types", "RESERVE UNRESERVE", reserve.Type.String()+" "+unreserve.Type.String())
		same(t, "UNRESERVE undoes RESERVE", reserve.Reserve.Resources, unreserve.Unreserve.Resources)
		for _, m := range reserve.Reserve.Resources {
			if err := m.Validate(); err != nil {
				t.Fatalf("%v: %v", m, err)
			}
			if m.Disk != nil && (m.Disk.Source == nil || m.Disk.Persistence != nil || m.Disk.Volume != nil) {
				t.Fatalf("%v is a volume, or has an empty DiskInfo", m)
			}
			if top := m.Reservations[0]; top.GetRole() != "role" || top.GetPrincipal() != principal || (top.Principal == nil) != (principal == "") {
				t.Fatalf("it is reserved as %v", top)
			}
		}
		_, ours := Sort(reserve.Reserve.Resources, "berth")
		same(t, "what is reserved", rs.Plain(), ours[0].Resources)
	})
}
