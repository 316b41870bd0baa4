package mesosclient

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
)

func TestNewRefuses(t *testing.T) {
	one := []string{"127.0.0.1:5050"}
	for want, cfg := range map[string]Config{
		"no Mesos master":     {},
		"without a principal": {Masters: one, Secret: "hunter2"},
		"has a colon":         {Masters: one, Principal: "a:b", Secret: "hunter2"},
		"must be positive":    {Masters: one, Timeout: -1},
		"zk://":               {Masters: []string{"zk://user:hunter2@127.0.0.1:2181/mesos"}},
		"before '@'":          {Masters: []string{"http://user:hunter2@127.0.0.1:5050"}},
		"usually port 5050":   {Masters: []string{one[0], "localhost"}},
	} {
		_, err := New(cfg)
		if wantError(t, err, want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v gives the password away", err)
		}
	}
}

// The keys are what an operator writes and what a master sends. An empty URL is a refusal.
var (
	addresses = map[string]string{
		"m1.test:5050": "http://m1.test:5050", "\t127.0.0.1:5050\n": "http://127.0.0.1:5050", "[::1]:5050": "http://[::1]:5050",
		"HTTPS://m1.test:443/": "https://m1.test:443", "http://m_1.test:80": "http://m_1.test:80",
		"": "", "m1.test": "", ":5050": "", "m1.test:0": "", "m1.test:65536": "", "m1.test:http": "", "::1:5050": "", "[m1]:5050": "",
		"ftp://m1.test:5050": "", "m1.test:5050/api/v1": "", "m1.test:5050,m2.test:5050": "", "master@127.0.0.1:5050": "",
	}
	locations = map[string]string{
		"//m2.test:5050/master/api/v1/scheduler": "http://m2.test:5050", "//[::1]:5050": "http://[::1]:5050",
		"m2.test:5050": "http://m2.test:5050", "m2.test:5050/a//b": "http://m2.test:5050", "https://m2.test:443/api/v1": "https://m2.test:443",
		"": "", "/api/v1": "", "//m2.test/api/v1": "", "//user@m2.test:5050": "", "/a//m2.test:5050": "",
	}
)

func TestAddressesAndLocations(t *testing.T) {
	check := func(text, want string, got address, err error) {
		t.Helper()
		if (err != nil) != (want == "") || (err == nil && got.url("") != want) {
			t.Errorf("%q: got %s, %v; want %q", text, got.url(""), err, want)
		}
	}
	for text, want := range addresses {
		got, err := parseAddress(text, false)
		check(text, want, got, err)
	}
	for text, want := range locations {
		got, err := address{}.redirect(text)
		check(text, want, got, err)
	}
	for text, want := range map[string]string{"m1.test:1": "https://m1.test:1", "http://m1.test:1": "http://m1.test:1"} {
		got, err := parseAddress(text, true)
		check(text+" with TLS configured", want, got, err)
	}
}

// What is accepted must mean the same host, and nothing more, to net/http.
func FuzzAddress(f *testing.F) {
	for _, examples := range []map[string]string{addresses, locations} {
		for text := range examples {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		check := func(a address) {
			u, err := url.Parse(a.url(operatorPath))
			if err != nil || *u != (url.URL{Scheme: u.Scheme, Host: a.host, Path: operatorPath}) {
				t.Fatalf("%q gives the host %q and the URL %#v: %v", text, a.host, u, err)
			}
			if again, err := parseAddress(a.url(""), false); again != a {
				t.Fatalf("%q gives %v, which reads back as %v: %v", text, a, again, err)
			}
		}
		if a, err := parseAddress(text, false); err == nil {
			check(a)
		}
		if a, err := (address{tls: true}).redirect(text); err == nil {
			if check(a); !a.tls {
				t.Fatalf("%q gives up TLS", text)
			}
		}
	})
}

func FuzzRecordsRoundTrip(f *testing.F) {
	f.Add([]byte("3\nabc"), []byte{}, uint(0))
	f.Add([]byte{}, []byte("0123456789\n"), uint(3))
	f.Fuzz(func(t *testing.T, a, b []byte, cut uint) {
		first, second := fmt.Sprintf("%d\n%s", len(a), a), fmt.Sprintf("%d\n%s", len(b), b)
		kept := int(cut % uint(len(second)))
		r := bufio.NewReader(iotest.OneByteReader(strings.NewReader(first + second + second[:kept])))
		for _, want := range [][]byte{a, b} {
			if got, err := readRecord(r); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
		want := io.ErrUnexpectedEOF
		if kept == 0 {
			want = io.EOF
		}
		if _, err := readRecord(r); !errors.Is(err, want) {
			t.Fatalf("%q gives %v, want %v", second[:kept], err, want)
		}
	})
}

func FuzzReadRecord(f *testing.F) {
	for _, stream := range []string{"2\nab0\n", "-1\n", "\n", "1073741824\nx", "18446744073709551616\n", strings.Repeat("0", 5000) + "\n"} {
		f.Add([]byte(stream))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		got, err := readRecord(bufio.NewReader(bytes.NewReader(stream)))
		if errors.Is(err, io.EOF) != (len(stream) == 0) {
			t.Fatalf("%q gives %v", stream, err)
		}
		if _, body, _ := bytes.Cut(stream, []byte("\n")); !bytes.HasPrefix(body, got) {
			t.Fatalf("%q gives the record %q", stream, got)
		}
	})
}
