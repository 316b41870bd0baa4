package state

import (
	"slices"
	"testing"
)

func sequences(events []Event) (list []uint64) {
	for _, e := range events {
		list = append(list, e.Sequence)
	}
	return list
}

func TestEventsAreNumberedAcrossPages(t *testing.T) {
	var log Log
	if pages, expired := log.Append(nil); pages != nil || expired != nil || log.Last() != 0 {
		t.Fatalf("no events gave pages %v, expired %v and last %d", pages, expired, log.Last())
	}
	log.Append(make([]Event, 2))
	pages, _ := log.Append(make([]Event, pageSize+1))
	if len(pages) != 2 || pages[0].Sequence() != 3 || pages[1].Sequence() != pageSize+3 {
		t.Errorf("%d events after 2 gave %d pages, the first from %d", pageSize+1, len(pages), pages[0].Sequence())
	}
	if got, want := sequences(log.After(pageSize)), []uint64{pageSize + 1, pageSize + 2, pageSize + 3}; !slices.Equal(got, want) {
		t.Errorf("after %d come %v, want %v", pageSize, got, want)
	}
	if rest := log.After(log.Last()); len(rest) > 0 {
		t.Errorf("after the last come %v", sequences(rest))
	}
}

func TestTheOldestPagesExpire(t *testing.T) {
	var log Log
	log.Append(make([]Event, 3))
	if _, expired := log.Append(make([]Event, MaxEvents-3)); len(expired) > 0 {
		t.Errorf("pages %v expired from a log that is only full", expired)
	}
	if _, expired := log.Append(make([]Event, 4)); !slices.Equal(expired, []uint64{1, 4}) {
		t.Errorf("pages %v expired, want 1 and 4", expired)
	}
	if first := log.After(0)[0].Sequence; first != pageSize+4 {
		t.Errorf("the log starts at %d, want %d", first, pageSize+4)
	}
}

func TestAFloodStoresOnlyItsEnd(t *testing.T) {
	var log Log
	log.Append(make([]Event, 1))
	pages, expired := log.Append(make([]Event, 2*MaxEvents))
	if len(pages) != MaxEvents/pageSize || pages[0].Sequence() != MaxEvents+2 || !slices.Equal(expired, []uint64{1}) {
		t.Errorf("%d pages from %d are stored, and %v expire", len(pages), pages[0].Sequence(), expired)
	}
	if log.Last() != 2*MaxEvents+1 {
		t.Errorf("the last is %d, want %d", log.Last(), 2*MaxEvents+1)
	}
}
