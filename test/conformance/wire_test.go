package conformance

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

func withHeader(request *http.Request, name, value string) *http.Request {
	if request.Header.Del(name); value != "" {
		request.Header.Set(name, value)
	}
	return request
}

func withBody(request *http.Request, contentType, body string) *http.Request {
	request.Body, request.ContentLength, request.GetBody = io.NopCloser(strings.NewReader(body)), int64(len(body)), nil
	return withHeader(request, "Content-Type", contentType)
}

func TestStatusesOfCalls(t *testing.T) {
	c := start(t)
	f := c.subscribe()
	revive := func() *http.Request { return f.callRequest(reviveCall()) }
	health := func() *http.Request { return c.request("/api/v1", "", &master.Call{Type: master.Call_GET_HEALTH}) }
	get := func(request *http.Request) *http.Request { request.Method = http.MethodGet; return request }
	longPath := revive()
	longPath.URL.Path = "/master" + schedulerPath
	stranger := c.newFramework()
	stranger.info.ID, stranger.stream = &mesos.FrameworkID{Value: "nobody"}, f.stream

	for name, tc := range map[string]struct {
		request *http.Request
		want    int
	}{
		"a valid call":            {revive(), 202},
		"the path of a redirect":  {longPath, 202},
		"GET":                     {get(revive()), 405},
		"no Content-Type":         {withHeader(revive(), "Content-Type", ""), 400},
		"another Content-Type":    {withHeader(revive(), "Content-Type", "text/plain"), 415},
		"a charset":               {withHeader(revive(), "Content-Type", "application/json; charset=utf-8"), 415},
		"broken protobuf":         {withBody(revive(), protobuf, "\xff\xff"), 400},
		"broken JSON":             {withBody(revive(), "application/json", "{"), 400},
		"no stream ID":            {withHeader(revive(), streamHeader, ""), 400},
		"another stream ID":       {withHeader(revive(), streamHeader, "00000000-0000-4000-8000-000000000000"), 400},
		"an unknown framework":    {stranger.callRequest(reviveCall()), 400},
		"no framework ID":         {c.request(schedulerPath, "", reviveCall()), 400},
		"ACCEPT with no body":     {f.callRequest(&scheduler.Call{Type: scheduler.Call_ACCEPT}), 400},
		"SUBSCRIBE with a stream": {withHeader(c.newFramework().subscription(), streamHeader, f.stream), 400},
		"SUBSCRIBE for text":      {withHeader(c.newFramework().subscription(), "Accept", "text/plain"), 406},
		"SUBSCRIBE with one ID of two": {c.request(schedulerPath, "", &scheduler.Call{
			Type: scheduler.Call_SUBSCRIBE, Subscribe: &scheduler.Call_Subscribe{FrameworkInfo: &f.info},
		}), 400},
		"a short UUID": {f.callRequest(&scheduler.Call{
			Type: scheduler.Call_ACKNOWLEDGE, Acknowledge: &scheduler.Call_Acknowledge{UUID: []byte("short")},
		}), 400},
		"an operator call":          {health(), 200},
		"an operator call by GET":   {get(health()), 405},
		"an operator call for text": {withHeader(health(), "Accept", "text/plain"), 406},
		"an operator call in text":  {withHeader(health(), "Content-Type", "text/plain"), 415},
	} {
		check(t, name, c.send(tc.request).status, tc.want)
	}
}

func TestSubscriptionInJSON(t *testing.T) {
	c := start(t)
	request := withBody(c.newFramework().subscription(), "application/json",
		`{"type":"SUBSCRIBE","subscribe":{"framework_info":{"user":"root","name":"json"}}}`)
	response, err := client.Do(withHeader(request, "Accept", "application/json").WithContext(c.context()))
	c.must(err)
	defer func() { _ = response.Body.Close() }()
	check(t, "Content-Type", response.Header.Get("Content-Type"), "application/json")
	check(t, "has a stream ID", response.Header.Get(streamHeader) != "", true)

	records := bufio.NewReader(response.Body)
	var types []string
	for range 3 {
		var size int
		_, err := fmt.Fscanf(records, "%d\n", &size)
		c.must(err)
		var event struct {
			Type       string
			Subscribed struct {
				Interval float64 `json:"heartbeat_interval_seconds"`
			}
		}
		record := make([]byte, size)
		_, err = io.ReadFull(records, record)
		c.must(err)
		c.must(json.Unmarshal(record, &event))
		if event.Type == "SUBSCRIBED" {
			check(t, "the heartbeat interval", event.Subscribed.Interval, 15)
		}
		types = append(types, event.Type)
	}
	slices.Sort(types[1:]) // The first heartbeat races with the first offer.
	check(t, "the events", types, []string{"SUBSCRIBED", "HEARTBEAT", "OFFERS"})
}
