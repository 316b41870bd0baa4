package store

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// proxy stands between a client and etcd, and can make the network misbehave.
type proxy struct {
	addr string

	// requests is locked to hold the client's bytes back.
	requests sync.RWMutex
	// dropReplies discards etcd's bytes.
	dropReplies atomic.Bool
	// markers counts the requests, held or not, that carried the marker.
	markers atomic.Int32

	mu    sync.Mutex
	conns []net.Conn
}

// marker, as a value, lets the proxy recognise a commit.
const marker = "the marked commit"

func startProxy(t *testing.T, etcd string) *proxy {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &proxy{addr: l.Addr().String()}
	t.Cleanup(func() { _ = l.Close(); p.disconnect() })
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", etcd)
			if err != nil {
				_ = client.Close()
				continue
			}
			p.mu.Lock()
			p.conns = append(p.conns, client, server)
			p.mu.Unlock()
			go forward(client, server, &p.requests, p.sawRequest)
			go forward(server, client, new(sync.RWMutex), func([]byte) bool { return !p.dropReplies.Load() })
		}
	}()
	return p
}

func (p *proxy) sawRequest(data []byte) bool {
	p.markers.Add(int32(bytes.Count(data, []byte(marker))))
	return true
}

// hold stops requests until the returned function is called.
func (p *proxy) hold(t *testing.T) (release func()) {
	p.requests.Lock()
	release = sync.OnceFunc(p.requests.Unlock)
	t.Cleanup(release)
	return release
}

// disconnect breaks the open connections. New ones are still accepted.
func (p *proxy) disconnect() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.conns {
		_ = c.Close()
	}
	p.conns = nil
}

// forward goes on reading while the gate is locked, so that keep sees what is
// being held.
func forward(from, to net.Conn, gate *sync.RWMutex, keep func([]byte) bool) {
	queue := make(chan []byte, 1024)
	defer close(queue)
	go func() {
		for data := range queue {
			gate.RLock()
			_, _ = to.Write(data)
			gate.RUnlock()
		}
		_ = to.Close()
	}()
	for {
		buf := make([]byte, 16<<10)
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		if keep(buf[:n]) {
			queue <- buf[:n]
		}
	}
}
