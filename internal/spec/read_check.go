package spec

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
)

const checkExample = "{command: ./check}, {tcp: api} or {http: {port: api, path: /}}"

var (
	probeKeys  = []string{"command", "tcp", "http"}
	readyKeys  = slices.Concat(probeKeys, []string{"interval", "timeout"})
	healthKeys = slices.Concat(readyKeys, []string{"grace", "failures"})
)

func (r *reader) ready(f field, ports []Port) *Check {
	if !f.given() {
		return nil
	}
	return new(r.check(f, r.object(f, readyKeys, 0, checkExample), ports, defaultReadyInterval))
}

func (r *reader) health(f field, ports []Port) *Health {
	if !f.given() {
		return nil
	}
	fields := r.object(f, healthKeys, 0, checkExample)
	return &Health{
		Check:    r.check(f, fields, ports, defaultHealthInterval),
		Grace:    durationFrom(0).read(r, fields["grace"], defaultHealthGrace),
		Failures: int(count(1, maxFailures).read(r, fields["failures"], defaultHealthFailures)),
	}
}

func (r *reader) check(f field, fields object, ports []Port, interval Duration) Check {
	probes := slices.DeleteFunc(slices.Clone(probeKeys), func(key string) bool { return fields[key].key == "" })
	if len(probes) == 0 && fields != nil {
		r.report(f.line, "%s has nothing to check; add one of command, tcp and http", f)
	} else if len(probes) > 1 {
		r.report(f.line, "%s has %s; keep only one", f, strings.Join(probes, " and "))
	}
	check := Check{
		Command:  r.command(fields["command"]),
		TCP:      r.declaredPort(fields["tcp"], ports),
		Interval: durationFrom(minCheckTime).read(r, fields["interval"], interval),
		Timeout:  durationFrom(minCheckTime).read(r, fields["timeout"], defaultCheckTimeout),
	}
	if http := r.object(fields["http"], []string{"port", "path"}, 1, "{port: api, path: /}"); http != nil {
		check.HTTP = &HTTPCheck{Port: r.declaredPort(http["port"], ports), Path: r.httpPath(http["path"])}
	}
	return check
}

func (r *reader) declaredPort(f field, ports []Port) string {
	name, ok := r.scalar(f, "the name of a port")
	if !ok {
		return ""
	}
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = port.Name
	}
	if len(names) == 0 {
		r.refuse(f, "is not a declared port; add a named port under ports, and use its name here")
	} else if !slices.Contains(names, name) {
		r.refuse(f, "is not the name of a declared port; "+choices(name, names))
	}
	return name
}

func (r *reader) httpPath(f field) string {
	path, ok := r.text(f, "a path, like /health")
	if !ok {
		return "/"
	}
	if !strings.HasPrefix(path, "/") {
		r.refuse(f, "does not start with /; write only the path, like /health")
	} else if _, err := url.ParseRequestURI(path); err != nil || strings.ContainsFunc(path, unicode.IsSpace) {
		r.refuse(f, "is not a valid URL path; percent-encode it, as in %20 for a space and %25 for %")
	}
	return path
}
