// Package store keeps one berth installation's state in etcd.
//
// Values are opaque bytes under the prefix "/<name>/". Anyone may read them,
// with [Store.Load] and then [Store.Watch]. Writing takes a [Term], won by
// [Store.Campaign], and etcd itself checks the term in every transaction, so a
// deposed leader changes nothing however late it learns of its fate.
package store

import (
	"fmt"
	"regexp"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Record is a key and its value. In a [Change], and from [Store.Watch], a nil
// Value is a deletion; an empty value is not nil.
type Record struct {
	Key   Key
	Value []byte
}

// Change is a set of writes that lands whole or not at all. Of two records
// with one key, the later wins.
type Change []Record

// Store is one installation's part of etcd. It is safe for concurrent use.
type Store struct {
	client *clientv3.Client
	prefix string
}

// A slash would nest one installation inside another.
var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// New returns the store of the installation called name. It makes no request,
// and the client stays the caller's to close.
func New(client *clientv3.Client, name string) (*Store, error) {
	if !validName.MatchString(name) {
		return nil, fmt.Errorf("invalid installation name %q: use 1 to 63 letters, digits, '.', '_' and '-', starting with a letter or digit", name)
	}
	return &Store{client: client, prefix: "/" + name + "/"}, nil
}

// Path returns the full etcd key.
func (s *Store) Path(k Key) string { return s.prefix + string(k) }

func (s *Store) record(kv *mvccpb.KeyValue) Record {
	r := Record{Key: Key(strings.TrimPrefix(string(kv.Key), s.prefix)), Value: kv.Value}
	if r.Value == nil {
		r.Value = []byte{}
	}
	return r
}
