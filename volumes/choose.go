package volumes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/reservations"
)

// Need is a volume that an instance asks for.
type Need struct {
	Name string
	Size reservations.MiB
	Type reservations.DiskType // the root disk, if empty
}

// Choose finds a disk in free for each need, and returns the volumes in the
// order of the needs. They are usable only when there is no shortfall.
//
// The largest need chooses first, and takes the smallest disk of its type that
// holds it, which leaves large disks for large volumes. A MOUNT disk is taken whole.
func Choose(label reservations.Label, needs []Need, free reservations.Resources) ([]Volume, []reservations.Shortfall) {
	if len(needs) == 0 {
		return nil, nil
	}
	order := make([]int, len(needs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(needs[b].Size, needs[a].Size) })

	chosen := make([]Volume, len(needs))
	var short []reservations.Shortfall
	for _, i := range order {
		need := needs[i]
		need.Type = cmp.Or(need.Type, reservations.RootDisk)
		disk, fits := bestDisk(need, free)
		if !fits {
			short = append(short, reservations.Shortfall{
				Resource: fmt.Sprintf("%s disk for volume %s", need.Type, need.Name),
				Needs:    need.Size.String(),
				Free:     reservations.MiB(disk.Amount / reservations.Unit).String(),
			})
			continue
		}
		if need.Type != reservations.MountDisk {
			disk.Amount = need.Size.Amount()
		}
		chosen[i] = Volume{Name: need.Name, ID: ID(label, need.Name), Size: disk.Amount, Source: disk.Source}
		free = free.Minus(reservations.Sum(disk))
	}
	return chosen, short
}

// bestDisk returns the smallest disk that fits or, failing that, the largest.
func bestDisk(need Need, free reservations.Resources) (best reservations.Resource, fits bool) {
	for _, disk := range free {
		if disk.Name != reservations.Disk || disk.Volume != "" || disk.Source.DiskType() != need.Type {
			continue
		}
		enough := disk.Amount >= need.Size.Amount()
		if (fits && enough && disk.Amount < best.Amount) || (!fits && disk.Amount > best.Amount) {
			best, fits = disk, enough
		}
	}
	return best, fits
}
