package reservations

import (
	"strconv"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// The keys of a reservation's labels.
const (
	NameKey       = "berth.name"
	ServiceKey    = "berth.service"
	IndexKey      = "berth.index"
	GenerationKey = "berth.generation"
	ClaimKey      = "berth.claim"
)

// ClaimID names one placement of an instance. It is never used twice.
type ClaimID string

// Label says whose a reservation is. It is enough to rebuild the claim.
type Label struct {
	Installation string  `json:"name"`
	Service      string  `json:"service"`
	Index        int     `json:"index"`
	Generation   int     `json:"generation"`
	Claim        ClaimID `json:"claim"`
}

// Mesos returns the label as it stands on reservations and tasks.
func (l Label) Mesos() *mesos.Labels {
	return &mesos.Labels{Labels: []mesos.Label{
		{Key: NameKey, Value: new(l.Installation)},
		{Key: ServiceKey, Value: new(l.Service)},
		{Key: IndexKey, Value: new(strconv.Itoa(l.Index))},
		{Key: GenerationKey, Value: new(strconv.Itoa(l.Generation))},
		{Key: ClaimKey, Value: new(string(l.Claim))},
	}}
}

// ParseLabel reads what Label.Mesos wrote. It reports false unless all five keys are sound.
func ParseLabel(labels *mesos.Labels) (Label, bool) {
	l := Label{Index: -1}
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		// Mesos compares the text, so "01" would be another reservation than "1".
		if err != nil || strconv.Itoa(n) != text {
			return -1
		}
		return n
	}
	for _, label := range labels.GetLabels() {
		switch value := label.GetValue(); label.Key {
		case NameKey:
			l.Installation = value
		case ServiceKey:
			l.Service = value
		case IndexKey:
			l.Index = number(value)
		case GenerationKey:
			l.Generation = number(value)
		case ClaimKey:
			l.Claim = ClaimID(value)
		}
	}
	return l, l.Installation != "" && l.Service != "" && l.Index >= 0 && l.Generation > 0 && l.Claim != ""
}
