package model

import (
	"cmp"
	"container/heap"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"
)

// party is what the master and an agent have in common: a notion of now,
// timers, a source of IDs and the effects not yet collected.
type party struct {
	now     time.Time
	timers  timers
	random  *rand.Rand
	effects []Effect
}

func newParty(now time.Time, seed uint64) party {
	return party{now: now, random: rand.New(rand.NewPCG(seed, 0))}
}

func (p *party) after(d time.Duration, do func()) *timer { return p.timers.add(p.now.Add(d), do) }

func (p *party) emit(e Effect) { p.effects = append(p.effects, e) }

func (p *party) takeEffects() []Effect {
	effects := p.effects
	p.effects = nil
	return effects
}

func (p *party) newUUID() uuid.UUID {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], p.random.Uint64())
	binary.BigEndian.PutUint64(id[8:], p.random.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return id
}

func (p *party) newUUIDBytes() []byte {
	id := p.newUUID()
	return id[:]
}

func (p *party) timestamp() *float64 { return new(float64(p.now.UnixNano()) / 1e9) }

// seconds converts a protocol duration, capped where adding it to a time is still safe.
func seconds(s float64) time.Duration {
	return time.Duration(min(s, maxFailoverSeconds) * float64(time.Second))
}

// timers fire in order of time, then of creation.
type timers struct {
	queue timerQueue
	made  uint64
}

type timer struct {
	owner *timers // nil once fired or stopped
	at    time.Time
	order uint64
	index int
	do    func()
}

func (ts *timers) add(at time.Time, do func()) *timer {
	ts.made++
	t := &timer{owner: ts, at: at, order: ts.made, do: do}
	heap.Push(&ts.queue, t)
	return t
}

func (ts *timers) fire(now time.Time) {
	for len(ts.queue) > 0 && !ts.queue[0].at.After(now) {
		t := ts.queue[0]
		t.stop()
		t.do()
	}
}

func (ts *timers) clear() {
	for _, t := range ts.queue {
		t.owner = nil
	}
	ts.queue = nil
}

// earliest returns when the first timer of any of these is due.
func earliest(all ...*timers) (first time.Time, found bool) {
	for _, ts := range all {
		if len(ts.queue) > 0 && (!found || ts.queue[0].at.Before(first)) {
			first, found = ts.queue[0].at, true
		}
	}
	return first, found
}

func (t *timer) pending() bool { return t != nil && t.owner != nil }

// stop may be called on a nil, fired or stopped timer.
func (t *timer) stop() {
	if t.pending() {
		heap.Remove(&t.owner.queue, t.index)
		t.owner = nil
	}
}

type timerQueue []*timer

func (q timerQueue) Len() int { return len(q) }

func (q timerQueue) Less(i, j int) bool {
	return cmp.Or(q[i].at.Compare(q[j].at), cmp.Compare(q[i].order, q[j].order)) < 0
}

func (q timerQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *timerQueue) Push(x any) {
	t := x.(*timer)
	t.index = len(*q)
	*q = append(*q, t)
}

func (q *timerQueue) Pop() any {
	t := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return t
}

// table is a map that lists its values in order of insertion, which keeps
// Go's random map order out of the effects. The zero table is empty.
type table[K comparable, V any] struct {
	rows map[K]row[V]
	made uint64
}

type row[V any] struct {
	order uint64
	value V
}

func (t *table[K, V]) get(key K) V { return t.rows[key].value }

func (t *table[K, V]) remove(key K) { delete(t.rows, key) }

func (t *table[K, V]) put(key K, value V) {
	if t.rows == nil {
		t.rows = map[K]row[V]{}
	}
	t.made++
	t.rows[key] = row[V]{t.made, value}
}

// values returns a snapshot, so the table may change while it is walked.
func (t *table[K, V]) values() []V {
	if len(t.rows) == 0 {
		return nil
	}
	rows := slices.AppendSeq(make([]row[V], 0, len(t.rows)), maps.Values(t.rows))
	slices.SortFunc(rows, func(a, b row[V]) int { return cmp.Compare(a.order, b.order) })
	values := make([]V, len(rows))
	for i, r := range rows {
		values[i] = r.value
	}
	return values
}

// keepLast appends v and forgets the oldest beyond limit.
func keepLast[V any](list []V, v V, limit int) []V {
	list = append(list, v)
	return list[max(len(list)-limit, 0):]
}
