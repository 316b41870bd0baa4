package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Format is the version of the layout and values that this build reads and
// writes. It is stored under [FormatKey] as a JSON number.
const Format = 1

// ErrNewerFormat means that a later berth wrote the store. An earlier one
// would drop what it does not understand.
var ErrNewerFormat = errors.New("the store was written by a newer berth")

// CheckFormat reports whether this build may act on the snapshot. A store with
// no format yet passes; one whose format is newer or unreadable does not.
func (s Snapshot) CheckFormat() error {
	for _, r := range s.Records {
		if r.Key == FormatKey {
			return checkFormat(r.Value)
		}
	}
	return nil
}

func checkFormat(value []byte) error {
	var version int
	if err := json.Unmarshal(value, &version); err != nil || version < 1 {
		return fmt.Errorf("the store's format is unreadable: its %q key holds %.40q, not a version number", FormatKey, value)
	}
	if version > Format {
		return fmt.Errorf("%w: it has format %d and this build reads format %d; upgrade berth", ErrNewerFormat, version, Format)
	}
	return nil
}

// hasFormat reports whether a format is stored, and fails on an unusable one.
func (s *Store) hasFormat(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := s.client.Get(ctx, s.Path(FormatKey))
	if err != nil {
		return false, fmt.Errorf("read %s from etcd: %w", s.Path(FormatKey), err)
	}
	if len(resp.Kvs) == 0 {
		return false, nil
	}
	return true, checkFormat(resp.Kvs[0].Value)
}
