package mesosclient

import (
	"errors"
	"net/http"
	"testing"

	"github.com/mesos/mesos-go/api/v1/lib/master"
)

var (
	getAgents      = &master.Call{Type: master.Call_GET_AGENTS}
	destroyVolumes = &master.Call{Type: master.Call_DESTROY_VOLUMES}
)

func TestOperatorMovesOnOnlyWhenThatIsSafe(t *testing.T) {
	for name, test := range map[string]struct {
		handler     http.HandlerFunc
		read, write string // the error, or "" if the next master is asked
	}{
		"no leader":       {answers(http.StatusServiceUnavailable, ""), "", ""},
		"still starting":  {answers(http.StatusNotFound, ""), "", ""},
		"a dead leader":   {follows(deadMaster(t)), "", ""},
		"a crash":         {crashes, "", "may have acted"},
		"a proxy's error": {answers(http.StatusBadGateway, ""), "", "may have acted"},
		"no protobuf":     {answers(http.StatusOK, "\xff"), "", "may have acted"},
		"an invalid call": {answers(http.StatusBadRequest, "no volume"), "400 Bad Request: no volume", "400 Bad Request: no volume"},
		"a conflict":      {answers(http.StatusConflict, ""), "409 Conflict", "409 Conflict"},
		"an ACL":          {answers(http.StatusForbidden, ""), "ACLs do not allow", "ACLs do not allow"},
	} {
		for call, want := range map[*master.Call]string{getAgents: test.read, destroyVolumes: test.write} {
			t.Run(name+"/"+call.Type.String(), func(t *testing.T) {
				first, next := startMaster(t, test.handler), startMaster(t, leads)
				_, err := connect(t, Config{}, first.addr, next.addr).Operator(patient(t), call)
				if want == "" {
					must(t, err)
					wantAsked(t, "1 1", first, next)
				} else {
					wantError(t, err, want)
					wantAsked(t, "1 0", first, next)
				}
			})
		}
	}
}

func TestOperatorFollowsTheLeaderAsItMoves(t *testing.T) {
	a := startMaster(t, leads)
	b := startMaster(t, follows(a.addr))
	c := connect(t, Config{}, b.addr)
	ask := func() {
		t.Helper()
		if response, err := c.Operator(patient(t), getAgents); err != nil || response.GetAgents == nil {
			t.Fatalf("%v, %v", response, err)
		}
	}
	ask()
	ask()
	wantAsked(t, "2 1", a, b)
	a.become(answers(http.StatusServiceUnavailable, ""))
	b.become(leads)
	ask()
	ask()
	wantAsked(t, "3 3", a, b)
}

// An audit that took no answer for an empty cluster would think every volume gone.
func TestOnlyAChangeMayHaveNoResponse(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusAccepted} {
		c := connect(t, Config{}, startMaster(t, answers(status, "")).addr)
		if response, err := c.Operator(patient(t), destroyVolumes); response != nil || err != nil {
			t.Errorf("%d to a change: %v, %v", status, response, err)
		}
		_, err := c.Operator(patient(t), getAgents)
		wantError(t, err, "its response is empty")
	}
}

func TestOperatorNamesEveryFailure(t *testing.T) {
	dead, recovering := deadMaster(t), startMaster(t, answers(http.StatusServiceUnavailable, "recovering"))
	_, err := connect(t, Config{}, dead, recovering.addr).Operator(patient(t), getAgents)
	for _, want := range []string{"GET_AGENTS: no master leads", dead, recovering.addr + ": 503 Service Unavailable: recovering"} {
		wantError(t, err, want)
	}
	if status, ok := errors.AsType[*StatusError](err); !ok || status.Status != http.StatusServiceUnavailable {
		t.Errorf("%v wraps no 503", err)
	}
}

func TestOperatorTimesOut(t *testing.T) {
	_, err := connect(t, Config{Timeout: shortTimeout}, startMaster(t, freezes).addr).Operator(patient(t), getAgents)
	wantError(t, err, "no answer within 50ms")
}
