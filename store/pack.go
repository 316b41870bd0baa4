package store

import (
	"errors"
	"fmt"
)

// The limits of one transaction, and so of one [Change]. They are etcd's
// defaults, less room for the guard and the request's header.
const (
	// MaxRecords is the most distinct keys.
	MaxRecords = 127
	// MaxBytes is the most bytes, counting each record's key and value and
	// RecordOverhead.
	MaxBytes = 1536*1024 - 4096
	// RecordOverhead covers a record's framing and the longest prefix.
	RecordOverhead = 96
)

// ErrInvalidChange means that a change exceeds the limits of a transaction, or
// writes an election key.
var ErrInvalidChange = errors.New("invalid change")

// pack groups changes, in order, into transactions, and starts a new one only
// when the next change does not fit.
func pack(changes []Change) ([]Change, error) {
	var all []Change
	var current batch
	for _, change := range changes {
		var next batch
		for _, r := range change {
			if r.Key.Subject().Kind == KindLeader {
				return nil, fmt.Errorf("%w: %s belongs to the election", ErrInvalidChange, r.Key)
			}
			next.add(r)
		}
		if !new(batch).fits(next.records) {
			return nil, fmt.Errorf("%w: the one that writes %s has %d records and %d bytes, and etcd takes %d and %d",
				ErrInvalidChange, change[0].Key, len(next.records), next.bytes, MaxRecords, MaxBytes)
		}
		if !current.fits(next.records) {
			all = append(all, current.records)
			current = batch{}
		}
		for _, r := range next.records {
			current.add(r)
		}
	}
	if len(current.records) > 0 {
		all = append(all, current.records)
	}
	return all, nil
}

// batch is a transaction being filled. etcd refuses one that names a key twice,
// so a later write replaces an earlier, which no reader could have seen anyway.
type batch struct {
	records Change
	at      map[Key]int
	bytes   int
}

func (b *batch) add(r Record) {
	b.bytes += size(r)
	if i, ok := b.at[r.Key]; ok {
		b.bytes -= size(b.records[i])
		b.records[i] = r
		return
	}
	if b.at == nil {
		b.at = map[Key]int{}
	}
	b.at[r.Key] = len(b.records)
	b.records = append(b.records, r)
}

// fits reports whether the batch can take the records, whose keys are distinct.
func (b *batch) fits(records Change) bool {
	count, bytes := len(b.records), b.bytes
	for _, r := range records {
		count, bytes = count+1, bytes+size(r)
		if i, ok := b.at[r.Key]; ok {
			count, bytes = count-1, bytes-size(b.records[i])
		}
	}
	return count <= MaxRecords && bytes <= MaxBytes
}

func size(r Record) int { return len(r.Key) + len(r.Value) + RecordOverhead }
