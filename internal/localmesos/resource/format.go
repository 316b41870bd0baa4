package resource

import mesos "github.com/mesos/mesos-go/api/v1/lib"

// Format is a way to write a resource's reservations.
type Format int

const (
	// Refined uses the reservations stack only.
	Refined Format = iota
	// Legacy uses role and reservation only, and cannot express a deeper stack.
	Legacy
	// Both is what parts of the operator API answer with.
	Both
)

// Refine returns r in the refined format.
func Refine(r mesos.Resource) mesos.Resource {
	if len(r.Reservations) == 0 && r.GetRole() != Unreserved {
		entry := mesos.Resource_ReservationInfo{Type: mesos.Resource_ReservationInfo_STATIC.Enum(), Role: r.Role}
		if r.Reservation != nil {
			entry.Type = mesos.Resource_ReservationInfo_DYNAMIC.Enum()
			entry.Principal, entry.Labels = r.Reservation.Principal, r.Reservation.Labels
		}
		r.Reservations = []mesos.Resource_ReservationInfo{entry}
	}
	r.Role, r.Reservation = nil, nil
	return r
}

// Write returns a copy of resources in the given format, allocated to role
// unless that is empty.
func Write(resources []mesos.Resource, format Format, role string) []mesos.Resource {
	var written []mesos.Resource
	for _, r := range resources {
		r = Refine(r)
		if role != "" {
			r.AllocationInfo = &mesos.Resource_AllocationInfo{Role: &role}
		}
		if format != Refined && len(r.Reservations) <= 1 {
			r.Role = new(Role(&r))
			if IsDynamic(&r) {
				r.Reservation = &mesos.Resource_ReservationInfo{Principal: Top(&r).Principal, Labels: Top(&r).Labels}
			}
			if format == Legacy {
				r.Reservations = nil
			}
		}
		written = append(written, r)
	}
	return written
}
