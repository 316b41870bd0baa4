package sim

import (
	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/berth/berth/internal/localmesos/resource"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/statemachine"
)

// placed is the claim's placement as unreserved resources, in the model's arithmetic.
func (s *sim) placed(c *claim) resource.Set {
	return resource.Of(reservations.NewOwner(c.Label(s.config.Name), s.config.Role, "").Mesos(c.Placement.Whole())...).Base()
}

func (s *sim) unreserved(h *host) resource.Set {
	free := resource.Of(h.resources()...)
	free.Subtract(resource.Of(s.world.Agent(h.name).Stored()...).Base())
	return free
}

// fits decides, with none of the scheduler's arithmetic, whether a new instance has room on a host.
func (s *sim) fits(service *state.Service, h *host) bool {
	if h.dead {
		return false
	}
	free := s.unreserved(h)
	for _, c := range s.truth.stored.OnHost(string(h.name)) {
		if c.Service == service.Name && len(service.Placement) > 0 && !c.EndedBy(statemachine.Replaced) {
			return false
		}
		// A claim that has lost its reservation keeps its MOUNT disks and, if it may run again, its right to the room.
		if lost := s.placed(c); len(s.reserved(h, c.ID)) == 0 && !c.Active() && !c.Returnable() {
			free.Subtract(lost.Filter(resource.IsMount))
		} else if len(s.reserved(h, c.ID)) == 0 {
			free.Subtract(lost)
		}
	}
	needs := []mesos.Resource{scalar("cpus", service.Resources.CPUs.Float()), scalar("mem", float64(service.Resources.Memory)),
		scalar("disk", float64(service.Resources.Disk))}
	var mounts int
	for _, v := range service.Volumes {
		switch need := scalar("disk", float64(v.Size)); v.Type {
		case reservations.MountDisk:
			// Every MOUNT disk here holds any volume.
			mounts++
		case reservations.PathDisk:
			need.Disk = pathDisk
			fallthrough
		default:
			needs = append(needs, need)
		}
	}
	for _, port := range service.Ports {
		if number := uint64(port.Number); number != 0 {
			needs = append(needs, ports(number, number))
		}
	}
	cards := service.Resources.Other["cards"]
	if len(cards.Items) > 0 {
		needs = append(needs, set("cards", cards.Items))
	}
	return free.Contains(resource.Of(needs...)) && len(free.Filter(resource.IsMount)) >= mounts &&
		free.Quantity("ports") >= resource.Milli(float64(len(service.Ports))) && free.Quantity("cards") >= int64(cards.Amount)
}
