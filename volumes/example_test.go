package volumes_test

import (
	"fmt"

	"github.com/berth/berth/reservations"
	"github.com/berth/berth/volumes"
)

func Example() {
	ssd := reservations.Source{Type: reservations.MountDisk, Root: "/mnt/ssd"}
	free := reservations.Sum(
		reservations.Resource{Name: reservations.Disk, Amount: reservations.MiB(4096).Amount()},
		reservations.Resource{Name: reservations.Disk, Amount: reservations.MiB(8192).Amount(), Source: ssd},
	)
	label := reservations.Label{Installation: "berth", Service: "ledger", Generation: 1, Claim: "9f2c"}
	chosen, short := volumes.Choose(label, []volumes.Need{
		{Name: "logs", Size: 512, Type: reservations.RootDisk},
		{Name: "data", Size: 1024, Type: reservations.MountDisk},
	}, free)
	if len(short) > 0 {
		fmt.Println(short)
		return
	}

	owner, rs := reservations.NewOwner(label, "storage", ""), volumes.Resources(chosen)
	fmt.Println(owner.Reserve(rs).Type, rs.Plain())
	fmt.Println(volumes.Create(owner, rs).Type, rs)
	// Output:
	// RESERVE disk 512MiB, disk(mount /mnt/ssd) 8GiB
	// CREATE disk[ledger-0.9f2c.logs] 512MiB, disk(mount /mnt/ssd)[ledger-0.9f2c.data] 8GiB
}
