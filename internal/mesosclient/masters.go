package mesosclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
)

// maxRedirects ends a chain that never repeats an address. Mesos needs one.
const maxRedirects = 5

// masters remembers in which order the masters are worth asking.
type masters struct {
	mu     sync.Mutex
	leader address   // the last to answer as leader, listed or not; may be zero
	listed []address // those that failed most recently come last
}

func (m *masters) order() []address {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leader == (address{}) {
		return slices.Clone(m.listed)
	}
	return append([]address{m.leader}, m.listed...)
}

func (m *masters) promote(a address) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.leader = a
}

// demote moves a to the back. A frozen master costs a whole timeout each time,
// and the others may know its successor.
func (m *masters) demote(a address) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leader == a {
		m.leader = address{}
	}
	if i := slices.Index(m.listed, a); i >= 0 {
		m.listed = append(slices.Delete(m.listed, i, i+1), a)
	}
}

// redirected is the error of an attempt that was sent on to another master.
type redirected struct{ to address }

func (r redirected) Error() string { return "it redirects to " + r.to.host }

func redirection(from address, resp *http.Response) error {
	to, err := from.redirect(resp.Header.Get("Location"))
	if err != nil {
		return err
	}
	return redirected{to}
}

// final marks the error of an attempt after which no other master is asked.
type final struct{ error }

// search runs attempt on one master after another, following redirects and
// asking none twice, until it succeeds or fails with a final error. It tells
// failed of every other failure, and reports whether it got an answer.
func (m *masters) search(ctx context.Context, attempt func(address) error, failed func(error)) (answered bool, err error) {
	asked := map[address]error{}
	for _, master := range m.order() {
		for hops := 0; asked[master] == nil; hops++ {
			if ctx.Err() != nil {
				return true, ctx.Err()
			}
			err := attempt(master)
			var stop final
			switch {
			case err == nil:
				m.promote(master)
				return true, nil
			case errors.As(err, &stop):
				return true, stop.error
			case ctx.Err() != nil:
				return true, ctx.Err()
			}
			asked[master] = err

			var next redirected
			switch {
			case !errors.As(err, &next):
				m.demote(master)
			case asked[next.to] != nil:
				// For some seconds after a leader dies, the others still name it.
				err = fmt.Errorf("%w, which was asked already: %w", err, asked[next.to])
			case hops == maxRedirects:
				err = errors.New("too many redirects")
			default:
				master = next.to
				continue
			}
			failed(fmt.Errorf("master %s: %w", master.host, err))
		}
	}
	return false, nil
}
