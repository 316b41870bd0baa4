package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/internal/census"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/reservations"
	"github.com/berth/berth/statemachine"
)

// Orphan is a claim that Mesos has and the store does not. berth leaves it as it is.
type Orphan struct {
	Instance statemachine.Instance
	Claim    statemachine.ClaimID
	// Generation is 0 while only an update of its task has been seen.
	Generation int
	// Host and Resources are empty until its reservation has been seen.
	Host      string
	Resources reservations.Resources
	Task      statemachine.TaskID

	site      census.Site
	framework statemachine.FrameworkID // of its task
}

// orphan returns the entry for a claim that the store lacks, or nil if its record is only unreadable.
func (s *Scheduler) orphan(label reservations.Label) *Orphan {
	if slices.ContainsFunc(s.state.Unreadable, func(u state.Unreadable) bool { return u.Claim == label.Claim }) {
		return nil
	}
	o := s.orphans[label.Claim]
	if o == nil || label.Generation > o.Generation {
		if o == nil {
			o = &Orphan{Instance: instance{Service: label.Service, Index: label.Index}, Claim: label.Claim}
		}
		o.Generation, s.orphans[label.Claim] = label.Generation, o
		s.revisit(o.Instance)
	}
	return o
}

func (s *Scheduler) noteOrphanTask(i instance, id claimID, task statemachine.TaskID, news statemachine.News) {
	if news.State == "" || (news.State == statemachine.Ended && s.orphans[id] == nil) {
		return
	}
	if o := s.orphan(reservations.Label{Service: i.Service, Index: i.Index, Claim: id}); o != nil && news.State != statemachine.Ended {
		o.Task, o.framework = task, s.state.Framework.ID
	} else if o != nil && o.Task == task {
		o.Task = ""
	}
}

func (s *Scheduler) forgetOrphans(gone func(*Orphan) bool) {
	for id, o := range s.orphans {
		if gone(o) {
			delete(s.orphans, id)
			s.revisit(o.Instance)
		}
	}
}

// withAbsentOrphans adds to a census the orphans that were seen on hosts which
// are away now. They block their instances, so commands must reach them too.
func (s *Scheduler) withAbsentOrphans(seen census.Census) census.Census {
	traces := map[claimID]census.Trace{}
	for _, trace := range seen.Traces {
		traces[trace.Label.Claim] = *trace
	}
	for id, o := range s.orphans {
		if trace := traces[id]; len(trace.Sites) == 0 && o.Host != "" {
			traces[id] = census.Trace{Label: o.site.Owner.Label, Sites: []census.Site{o.site}, Task: trace.Task}
		}
	}
	seen.Traces = nil
	for _, id := range slices.Sorted(maps.Keys(traces)) {
		seen.Traces = append(seen.Traces, new(traces[id]))
	}
	return seen
}

// rival returns an orphan that may be the instance's true claim: any, if c has
// nothing yet, and otherwise one that is not known to be older.
func (s *Scheduler) rival(c *claim) (rival *Orphan) {
	for _, o := range s.orphans {
		older := c.Placement != nil && o.Generation != 0 && o.Generation < c.Generation
		if o.Instance == c.Instance && !older && (rival == nil || o.Claim < rival.Claim) {
			rival = o
		}
	}
	return rival
}

// Orphans lists the orphans seen in this term.
func (s *Scheduler) Orphans() []*Orphan {
	return slices.SortedFunc(maps.Values(s.orphans), func(a, b *Orphan) int {
		return cmp.Or(state.CompareInstances(a.Instance, b.Instance), cmp.Compare(a.Generation, b.Generation), cmp.Compare(a.Claim, b.Claim))
	})
}
