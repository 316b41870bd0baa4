package wire

import (
	"bytes"
	"strings"
	"testing"

	"github.com/mesos/mesos-go/api/v1/lib/master"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

func TestNegotiate(t *testing.T) {
	for accept, want := range map[string]Encoding{
		"":                       JSON,
		"*/*":                    JSON,
		"application/*":          JSON,
		"application/x-protobuf": Protobuf,
		"text/plain, application/x-protobuf;q=0.5": Protobuf,
		"application/x-protobuf, application/json": JSON,
		"text/plain": "",
	} {
		if got, ok := Negotiate(accept); got != want || ok != (want != "") {
			t.Errorf("Accept %q gave %q, %v; want %q", accept, got, ok, want)
		}
	}
}

func TestJSONNeedsTheRequiredFields(t *testing.T) {
	for body, want := range map[string]string{
		`{}`:                        "no type",
		`{"type":"KILL","kill":{}}`: "kill.task_id is required",
		`{"type":"DECLINE","decline":{"offer_ids":[{}]}}`: "decline.offer_ids.value is required",
	} {
		if err := JSON.Unmarshal([]byte(body), &scheduler.Call{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", body, err, want)
		}
	}
}

func TestJSONKeepsNanosecondsAndOmitsEmptyLists(t *testing.T) {
	const body = `{"get_agents":{"agents":[{"active":true,"agent_info":{"hostname":"h"},"registered_time":{"nanoseconds":1700000000000000001},"version":"1"}]},"type":"GET_AGENTS"}`
	var response master.Response
	if err := JSON.Unmarshal([]byte(body), &response); err != nil {
		t.Fatal(err)
	}
	if got, err := JSON.Marshal(&response); err != nil || string(got) != body {
		t.Errorf("got %s, %v; want %s", got, err, body)
	}
}

// FuzzUnmarshal checks that whatever is accepted is written in a form that reads back the same.
func FuzzUnmarshal(f *testing.F) {
	f.Add(true, []byte(`{"type":"KILL","framework_id":{"value":"f"},"kill":{"task_id":{"value":"t"}}}`))
	f.Add(true, []byte(`{"type":"ACCEPT","accept":{"operations":[{"type":"RESERVE","reserve":{"resources":[{"name":"cpus","type":"SCALAR","scalar":{"value":1}}]}}]}}`))
	f.Add(true, []byte(`{"type":"DECLINE","decline":{"offer_ids":[null]}}`))
	f.Add(false, []byte("\x0a\x03\x0a\x01f\x10\x05"))
	f.Fuzz(func(t *testing.T, inJSON bool, data []byte) {
		encoding := Protobuf
		if inJSON {
			encoding = JSON
		}
		var call, again scheduler.Call
		if encoding.Unmarshal(data, &call) != nil {
			return
		}
		first, err := encoding.Marshal(&call)
		if err == nil {
			err = encoding.Unmarshal(first, &again)
		}
		if err != nil {
			t.Fatalf("%q was accepted, but does not survive writing: %v", data, err)
		}
		if second, err := encoding.Marshal(&again); err != nil || len(second) != len(first) || inJSON && !bytes.Equal(first, second) {
			t.Fatalf("%q became %q, then %q (%v)", data, first, second, err)
		}
	})
}
