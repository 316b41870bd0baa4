package sim

import (
	"slices"
	"sort"
	"time"
)

// agenda is what is yet to happen outside Mesos, the soonest last. Of two
// things at one time, the one that was added first happens first.
type agenda []appointment

type appointment struct {
	at time.Time
	do func()
}

func (a *agenda) add(at time.Time, do func()) {
	i := sort.Search(len(*a), func(i int) bool { return !(*a)[i].at.After(at) })
	*a = slices.Insert(*a, i, appointment{at, do})
}

func (a *agenda) next() (time.Time, bool) {
	if len(*a) == 0 {
		return time.Time{}, false
	}
	return (*a)[len(*a)-1].at, true
}

func (a *agenda) pop() func() {
	first := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return first.do
}

// pipe keeps what is sent through it in order, whatever the delays.
type pipe []func()

// send returns what to do when the delay is over, which delivers the oldest.
func (p *pipe) send(deliver func()) func() {
	*p = append(*p, deliver)
	return func() {
		oldest := (*p)[0]
		*p = (*p)[1:]
		oldest()
	}
}
