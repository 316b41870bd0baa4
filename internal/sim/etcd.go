package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/store"
)

const lease = 3 * time.Second

// etcd is the store, and its election.
type etcd struct {
	data map[store.Key][]byte
	// holder is the term whose election key exists, or nil.
	holder *term
	terms  int
}

func (e *etcd) snapshot() store.Snapshot {
	var snapshot store.Snapshot
	for _, key := range slices.Sorted(maps.Keys(e.data)) {
		snapshot.Records = append(snapshot.Records, store.Record{Key: key, Value: e.data[key]})
	}
	return snapshot
}

// transact applies records if the term still holds, and reports whether it did.
func (s *sim) transact(t *term, why *cause, records []store.Record) bool {
	if s.etcd.holder != t && (!s.bug.unguarded || len(records) == 0) {
		s.Counts["saw: the guard refuse a deposed leader"]++
		return false
	}
	for _, r := range records {
		if r.Value == nil {
			delete(s.etcd.data, r.Key)
		} else {
			s.etcd.data[r.Key] = r.Value
		}
	}
	s.written(t, why, records)
	return true
}

// transactions groups changes as the store might, if its limits were small.
func (s *sim) transactions(changes []store.Change) [][]store.Record {
	split := len(changes) > 1 && s.strikes(splitCommit)
	all := make([][]store.Record, 1)
	for i, change := range changes {
		if split && i > 0 && (!s.jitter || s.random.IntN(2) == 0) {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], change...)
	}
	return all
}

// expire ends a term's lease, and lets the next replica win.
func (s *sim) expire(t *term) {
	if s.etcd.holder == t {
		s.etcd.holder = nil
		s.after(s.latency(), s.elect)
	}
}

// corrupt spoils a record, which the next leader finds.
func (s *sim) corrupt(key store.Key) {
	s.detail("%s is cut short", key)
	s.etcd.data[key] = s.etcd.data[key][:len(s.etcd.data[key])/2]
	s.replaceStore(s.etcd.snapshot())
}

// replaceStore puts another etcd in the place of this one. Its leader finds that out only later.
func (s *sim) replaceStore(snapshot store.Snapshot) {
	if t := s.etcd.holder; t != nil {
		s.expire(t)
		t.later(s.between(time.Millisecond, lease), func() { t.end(0) })
	}
	clear(s.etcd.data)
	for _, r := range snapshot.Records {
		s.etcd.data[r.Key] = r.Value
	}
	s.storeReplaced(snapshot)
}
