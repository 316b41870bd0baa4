package mesosclient

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
)

// wantServed uses all three kinds of request.
func wantServed(t *testing.T, c *Client) {
	t.Helper()
	must(t, subscribe(t, c, Hooks{}).Call(patient(t), calls.Revive()))
	_, err := c.Operator(patient(t), getAgents)
	must(t, err)
}

func wantUnauthorized(t *testing.T, c *Client, text string) {
	t.Helper()
	_, subscribing := c.Subscribe(patient(t), framework, nil, Hooks{})
	_, operating := c.Operator(patient(t), getAgents)
	for _, err := range []error{subscribing, operating} {
		wantError(t, err, text)
		if refused, ok := errors.AsType[*Refused](err); !ok || refused.Status != http.StatusUnauthorized {
			t.Errorf("%v is no refusal with 401", err)
		}
		if c.cfg.Secret != "" && strings.Contains(err.Error(), c.cfg.Secret) {
			t.Errorf("%v gives the secret away", err)
		}
	}
}

func TestBasicAuthentication(t *testing.T) {
	const secret = "s3cr ét"
	leader := startMaster(t, func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "berth" || password != secret {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		leads(w, r)
	})
	follower := startMaster(t, follows(leader.addr))
	wantServed(t, connect(t, Config{Principal: "berth", Secret: secret}, follower.addr))
	wantUnauthorized(t, connect(t, Config{Principal: "berth", Secret: "mistyped"}, follower.addr), `does not accept principal "berth"`)
	wantUnauthorized(t, connect(t, Config{Principal: "berth"}, follower.addr), "none is configured")
	wantUnauthorized(t, connect(t, Config{Principal: "berth", Secret: "one:two"}, follower.addr), "has a colon")
	wantAsked(t, "9", leader)
}

// privateCA returns a configuration that trusts only a new CA, and a
// certificate from it for the address.
func privateCA(t *testing.T, ip string) (*tls.Config, tls.Certificate) {
	t.Helper()
	sign := func(template *x509.Certificate, by *tls.Certificate) tls.Certificate {
		key, err := rsa.GenerateKey(rand.Reader, 2048) // Mesos's default ciphers take no other kind
		must(t, err)
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
		if by == nil {
			by = &tls.Certificate{Leaf: template, PrivateKey: key}
		}
		der, err := x509.CreateCertificate(rand.Reader, template, by.Leaf, key.Public(), by.PrivateKey)
		must(t, err)
		leaf, err := x509.ParseCertificate(der)
		must(t, err)
		return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
	}
	ca := sign(&x509.Certificate{Subject: pkix.Name{CommonName: "test CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil)
	roots := x509.NewCertPool()
	roots.AddCert(ca.Leaf)
	return &tls.Config{RootCAs: roots}, sign(&x509.Certificate{Subject: pkix.Name{CommonName: "master"}, IPAddresses: []net.IP{net.ParseIP(ip)}}, &ca)
}

func TestTLSWithAPrivateCA(t *testing.T) {
	trust, certificate := privateCA(t, "127.0.0.1")
	leader := startMaster(t, func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 1 {
			t.Errorf("the client speaks %s", r.Proto)
		}
		leads(w, r)
	}, certificate)
	follower := startMaster(t, follows(leader.addr), certificate)
	wantServed(t, connect(t, Config{TLS: trust}, follower.addr))
	wantServed(t, connect(t, Config{TLS: trust}, "https://"+leader.addr))
}

func TestWeakCiphersAreALastResort(t *testing.T) {
	const weak, strong = tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
	trust, certificate := privateCA(t, "127.0.0.1")
	start := func(want uint16, suites ...uint16) string {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.TLS.CipherSuite != want {
				t.Errorf("they agreed on %s", tls.CipherSuiteName(r.TLS.CipherSuite))
			}
			leads(w, r)
		}))
		server.Config.ErrorLog = log.New(t.Output(), "", 0)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MaxVersion: tls.VersionTLS12, CipherSuites: suites}
		server.StartTLS()
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	stock := start(weak, weak)
	wantServed(t, connect(t, Config{TLS: trust}, stock))
	wantServed(t, connect(t, Config{TLS: trust}, start(strong, weak, strong)))

	strict := &tls.Config{RootCAs: trust.RootCAs, CipherSuites: []uint16{strong}}
	wantError(t, firstFailure(t, connect(t, Config{TLS: strict}, stock)), "handshake failure")
}

func TestAnUnverifiedMasterIsSentNothing(t *testing.T) {
	trust, certificate := privateCA(t, "127.0.0.2")
	_, foreign := privateCA(t, "127.0.0.1")
	for want, m := range map[string]*fake{
		"valid for 127.0.0.2":  startMaster(t, leads, certificate),
		"unknown authority":    startMaster(t, leads, foreign),
		"like a TLS handshake": startMaster(t, leads),
	} {
		c := connect(t, Config{TLS: trust, Principal: "berth", Secret: "secret"}, m.addr)
		wantError(t, firstFailure(t, c), want)
		_, err := c.Operator(patient(t), destroyVolumes)
		wantError(t, err, "no master leads")
		wantAsked(t, "0", m)
	}
}

func TestARedirectNeverGivesUpTLS(t *testing.T) {
	trust, certificate := privateCA(t, "127.0.0.1")
	plain := startMaster(t, leads)
	follower := startMaster(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+plain.addr+r.URL.Path, http.StatusTemporaryRedirect)
	}, certificate)
	wantError(t, firstFailure(t, connect(t, Config{TLS: trust}, follower.addr)), "master "+plain.addr+": tls:")
	wantAsked(t, "1 0", follower, plain)
}
