// Package placement decides whether a new claim fits on a host, and if not, why.
package placement

import (
	"slices"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/statemachine"
	"github.com/berth/berth/volumes"
)

// Host is an agent that has something on offer.
type Host struct {
	Name    string
	Agent   statemachine.AgentID
	Address string
	// Free is what is unreserved, and promised to no claim.
	Free reservations.Resources
	// Residents counts each service's unreleased claims here, placements in flight included.
	Residents map[string]int
}

// Refusal is one reason why a claim does not fit on a host.
type Refusal struct {
	// Rule is the constraint that would be broken. If it is nil, Shortfall says what is lacking.
	Rule      *spec.Constraint
	Shortfall reservations.Shortfall
}

// Cause names the rule or the resource, so that refusals can be counted by it.
func (r Refusal) Cause() string {
	if r.Rule != nil {
		return r.Rule.String()
	}
	return r.Shortfall.Resource
}

func (r Refusal) String() string {
	if r.Rule != nil {
		return r.Rule.String() + " allows no second instance"
	}
	return r.Shortfall.String()
}

// Evaluate fits one instance of a service on a host. It reports every obstacle,
// and the placement is usable only if there is none.
func Evaluate(service *spec.Service, label reservations.Label, host *Host) (statemachine.Placement, []Refusal) {
	var refusals []Refusal
	for i, rule := range service.Placement {
		if rule.Operator == spec.Unique && host.Residents[service.Name] > 0 {
			refusals = append(refusals, Refusal{Rule: &service.Placement[i]})
		}
	}
	share, short := reservations.Fit(Need(service), host.Free)
	chosen, noDisk := volumes.Choose(label, VolumeNeeds(service), host.Free.Minus(share.Resources))
	for _, shortfall := range slices.Concat(short, noDisk) {
		refusals = append(refusals, Refusal{Shortfall: shortfall})
	}
	return statemachine.Placement{Host: host.Name, Agent: host.Agent, Address: host.Address, Share: share, Volumes: chosen}, refusals
}

// Need is what one instance of the service reserves, apart from volumes.
func Need(service *spec.Service) reservations.Need {
	r := service.Resources
	need := reservations.Need{Items: map[string][]string{}, Amounts: map[string]reservations.Amount{
		reservations.CPUs:   r.CPUs,
		reservations.Memory: reservations.MiB(r.Memory).Amount(),
		reservations.Disk:   reservations.MiB(r.Disk).Amount(),
	}}
	for name, request := range r.Other {
		if len(request.Items) > 0 {
			need.Items[name] = request.Items
		} else {
			need.Amounts[name] = request.Amount
		}
	}
	for _, port := range service.Ports {
		need.Ports = append(need.Ports, reservations.PortNeed{Name: port.Name, Number: port.Number})
	}
	return need
}

// VolumeNeeds is the volumes that one instance of the service asks for.
func VolumeNeeds(service *spec.Service) []volumes.Need {
	var needs []volumes.Need
	for _, v := range service.Volumes {
		needs = append(needs, volumes.Need{Name: v.Name, Size: reservations.MiB(v.Size), Type: v.Type})
	}
	return needs
}
