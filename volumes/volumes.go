// Package volumes chooses disks for persistent volumes, and builds the Mesos
// operations that make and destroy them. It does no I/O.
package volumes

import (
	"fmt"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/berth/berth/reservations"
)

// Volume is a persistent volume on a particular disk.
type Volume struct {
	Name string `json:"name"`
	// ID is the persistence ID, which names the directory on a ROOT or PATH disk.
	ID string `json:"id"`
	// Size is in MiB. On a MOUNT disk it is the whole disk's, which need not be whole MiB.
	Size   reservations.Amount `json:"sizeMiB"`
	Source reservations.Source `json:"source,omitzero"`
}

// ID returns the persistence ID of a claim's volume. It is unique because the
// claim is; the rest is for whoever looks at the agent's disk.
func ID(label reservations.Label, name string) string {
	return fmt.Sprintf("%s-%d.%s.%s", label.Service, label.Index, label.Claim, name)
}

// Resources returns the volumes as resources.
func Resources(volumes []Volume) reservations.Resources {
	rs := make([]reservations.Resource, len(volumes))
	for i, v := range volumes {
		rs[i] = reservations.Resource{Name: reservations.Disk, Amount: v.Size, Source: v.Source, Volume: v.ID, Path: v.Name}
	}
	return reservations.Sum(rs...)
}

// Create returns the CREATE for the volumes in rs, whose disk the owner has
// reserved. A directory that is already there is adopted with its contents.
func Create(owner reservations.Owner, rs reservations.Resources) mesos.Offer_Operation {
	return mesos.Offer_Operation{Type: mesos.Offer_Operation_CREATE,
		Create: &mesos.Offer_Operation_Create{Volumes: owner.Mesos(rs.Volumes())}}
}

// Destroy returns the DESTROY for the volumes in rs. It deletes their data at
// once, and leaves their disk reserved.
func Destroy(owner reservations.Owner, rs reservations.Resources) mesos.Offer_Operation {
	return mesos.Offer_Operation{Type: mesos.Offer_Operation_DESTROY,
		Destroy: &mesos.Offer_Operation_Destroy{Volumes: owner.Mesos(rs.Volumes())}}
}
