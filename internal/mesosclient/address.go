package mesosclient

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// address is where one master listens.
type address struct {
	host string // host:port
	tls  bool
}

func (a address) url(path string) string {
	if a.tls {
		return "https://" + a.host + path
	}
	return "http://" + a.host + path
}

// parseAddress reads a master's address as an operator writes it.
func parseAddress(text string, tlsByDefault bool) (address, error) {
	text = strings.TrimSpace(text)
	scheme, host, explicit := strings.Cut(text, "://")
	if !explicit {
		scheme, host = "", text
	}
	scheme, host = strings.ToLower(scheme), strings.TrimSuffix(host, "/")
	switch {
	// The first two may hold a password, so they are not quoted.
	case scheme == "zk":
		return address{}, errors.New("berth does not read zk:// addresses: list the masters as host:port, and it finds the leader among them")
	case strings.Contains(text, "@"):
		return address{}, errors.New("a Mesos master's address has credentials or a process name before '@': give only host:port, and the principal and secret separately")
	case explicit && scheme != "http" && scheme != "https", !validHost(host):
		return address{}, fmt.Errorf("invalid Mesos master %q: write host:port (usually port 5050) or http(s)://host:port", text)
	}
	return address{host: host, tls: scheme == "https" || !explicit && tlsByDefault}, nil
}

// redirect reads the Location of a 307 from a. Mesos sends //host:port/path,
// its documentation shows host:port, and a proxy may add a scheme. Only the
// host is taken, and TLS is never given up.
func (a address) redirect(location string) (address, error) {
	host, tls := location, a.tls
	if scheme, rest, ok := strings.Cut(location, "//"); ok && !strings.Contains(scheme, "/") {
		host, tls = rest, tls || strings.EqualFold(scheme, "https:")
	}
	host, _, _ = strings.Cut(host, "/")
	if !validHost(host) {
		return address{}, fmt.Errorf("it redirects to %.100q, which names no host and port", location)
	}
	return address{host: host, tls: tls}, nil
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)

func validHost(hostPort string) bool {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return false
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return false
	}
	if strings.HasPrefix(hostPort, "[") {
		ip, err := netip.ParseAddr(host)
		return err == nil && ip.Is6() && ip.Zone() == ""
	}
	return hostName.MatchString(host)
}
