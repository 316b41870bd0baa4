package reservations_test

import (
	"fmt"

	"github.com/berth/berth/reservations"
)

func Example() {
	// Sort gets this from the resources of an offer.
	free := reservations.Sum(
		reservations.Resource{Name: reservations.CPUs, Amount: reservations.AmountOf(0.8)},
		reservations.Resource{Name: reservations.Ports, Ranges: []reservations.Range{{Begin: 31000, End: 31009}}},
	)
	need := reservations.Need{
		Amounts: map[string]reservations.Amount{reservations.CPUs: reservations.AmountOf(0.5)},
		Ports:   []reservations.PortNeed{{Name: "api"}},
	}
	share, _ := reservations.Fit(need, free)

	label := reservations.Label{Installation: "berth", Service: "ledger", Generation: 1, Claim: "9f2c"}
	operation := reservations.NewOwner(label, "storage", "").Reserve(share.Resources)
	fmt.Println(operation.Type, share.Resources)

	_, short := reservations.Fit(need, free.Minus(share.Resources))
	fmt.Println("a second one", short[0])
	// Output:
	// RESERVE cpus 0.5, ports 31000
	// a second one needs 0.5 of cpus, and 0.3 is free
}
