package spec

import (
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/reservations"
)

var (
	serviceKeys = []string{
		"name", "command", "kind", "instances", "env", "resources", "volumes",
		"ports", "ready", "health", "placement", "killGrace", "retain", "replaceAfter",
	}
	serviceName = naming{
		regexp.MustCompile(`^[a-z]([a-z0-9-]*[a-z0-9])?$`), MaxNameLength,
		"use lower-case letters, digits and -, from a letter to a letter or digit, as in DNS",
	}
	volumeName = naming{
		regexp.MustCompile(`^\w[\w.-]*$`), MaxVolumeNameLength,
		"use letters, digits, _, - and ., and start with neither . nor -",
	}
	portName = naming{
		regexp.MustCompile(`^[A-Za-z][\w-]*$`), MaxNameLength,
		"use letters, digits, _ and -, and start with a letter",
	}
)

func (r *reader) service(f field, names firstLines) Service {
	fields := r.object(f, serviceKeys, 2, "{name: ledger, command: ./run}")
	if fields == nil {
		return Service{}
	}
	service := Service{
		Name:      r.name(fields["name"], serviceName),
		Kind:      r.kind(fields["kind"]),
		Instances: int(count(0, MaxInstances).read(r, fields["instances"], defaultInstances)),
		Command:   r.command(fields["command"]),
		Resources: r.resources(fields["resources"]),
		Volumes:   r.volumes(fields["volumes"]),
		Ports:     r.ports(fields["ports"]),
		Placement: r.placement(fields["placement"]),
		KillGrace: durationFrom(0).read(r, fields["killGrace"], defaultKillGrace),
	}
	service.Env = r.env(fields["env"], service.Ports)
	service.Ready = r.ready(fields["ready"], service.Ports)
	service.Health = r.health(fields["health"], service.Ports)
	service.ReplaceAfter = durationFrom(Duration(time.Second)).read(r, fields["replaceAfter"], 0)
	if retain := fields["retain"]; retain.node != nil && (retain.given() || retain.node.Value == "") {
		// Left blank, it would pass for "keep", and yet free the results of a job.
		service.Retain = new(durationFrom(0).read(r, retain, 0))
	}

	// A name that was merged in has the line of an earlier service.
	line := max(fields["name"].line, f.line)
	if first, repeated := names.add(service.Name, line); repeated && service.Name != "" {
		r.report(line, "service %q is already declared on line %d; rename or remove one", service.Name, first)
	}
	// Marshal escapes <, > and &, so no encoder's output is longer than this.
	if stored, err := json.Marshal(service); err != nil || len(stored) >= MaxServiceSize {
		r.report(f.line, "the service takes %d KiB as JSON, and must stay under %d KiB; move long scripts and values into files on the agents",
			len(stored)>>10, MaxServiceSize>>10)
	} else if size := launchSize(service); size > MaxLaunchSize {
		r.report(f.line, "the command and variables take %d KiB in a launch, where Mesos fits %d KiB; move long scripts and values into files on the agents",
			size>>10, MaxLaunchSize>>10)
	}
	return service
}

func (r *reader) kind(f field) Kind {
	if f.given() && strings.EqualFold(f.node.Value, "mysql") {
		r.refuse(f, "is not supported by this version; use service or job")
		return KindService
	}
	return Kind(r.oneOf(f, string(KindService), string(KindJob)))
}

func (r *reader) volumes(f field) []Volume {
	const example = "{name: data, size: 1GiB}"
	var volumes []Volume
	names := firstLines{}
	for _, item := range r.list(f, MaxVolumes, "a list, like ["+example+"]") {
		fields := r.object(item, []string{"name", "size", "type"}, 2, example)
		volume := Volume{
			Name: r.volumeName(fields["name"]),
			Size: sizeFrom(1).read(r, fields["size"], 0),
			Type: reservations.DiskType(r.oneOf(fields["type"],
				string(reservations.RootDisk), string(reservations.PathDisk), string(reservations.MountDisk))),
		}
		if first, repeated := names.add(volume.Name, item.line); repeated && volume.Name != "" {
			r.report(item.line, "volume %q is already declared on line %d; rename or remove one", volume.Name, first)
		}
		volumes = append(volumes, volume)
	}
	return volumes
}

func (r *reader) volumeName(f field) string {
	switch {
	case !f.given():
	case strings.Contains(f.node.Value, "/"):
		// Mesos would accept it, skip the mount, and let writes land in the sandbox.
		r.refuse(f, "has a /, and Mesos would not mount it; use a single name like data, which the task sees as ./data")
		return ""
	case f.node.Value == "stdout" || f.node.Value == "stderr":
		r.refuse(f, "is the name of a log in the sandbox; choose another")
		return ""
	}
	return r.name(f, volumeName)
}

func (r *reader) ports(f field) []Port {
	var ports []Port
	variables, numbers := firstLines{}, firstLines{}
	for _, item := range r.list(f, MaxPorts, "a list, like [api]") {
		port := r.port(item)
		if port.Name == "" {
			continue
		}
		if first, repeated := variables.add(port.Variable(), item.line); repeated {
			r.report(item.line, "port %q and the port on line %d would both be %s; rename or remove one", port.Name, first, port.Variable())
		}
		if first, repeated := numbers.add(strconv.Itoa(int(port.Number)), item.line); repeated && port.Number != 0 {
			r.report(item.line, "port number %d is already used on line %d; change one, or leave it out to take any free port", port.Number, first)
		}
		ports = append(ports, port)
	}
	return ports
}

func (r *reader) port(f field) Port {
	if !f.is(yaml.ScalarNode) {
		fields := r.object(f, []string{"name", "number"}, 1, "{name: api, number: 31500}")
		return Port{
			Name:   r.name(fields["name"], portName),
			Number: uint16(count(1, math.MaxUint16).read(r, fields["number"], 0)),
		}
	}
	if number, err := strconv.ParseUint(f.node.Value, 10, 16); err == nil {
		r.report(f.line, "port %d has no name; write {name: api, number: %d}", number, number)
		return Port{}
	}
	return Port{Name: r.name(f, portName)}
}

func (r *reader) placement(f field) []Constraint {
	unique := Constraint{Field: "hostname", Operator: Unique}
	var rules []Constraint
	for _, item := range r.list(f, maxRules, `a list, like ["hostname:UNIQUE"]`) {
		text, ok := r.scalar(item, `one string with no spaces, like "hostname:UNIQUE"`)
		switch {
		case !ok:
		case strings.EqualFold(text, unique.String()) && rules != nil:
			r.refuse(item, "is there twice; remove one")
		case strings.EqualFold(text, unique.String()):
			rules = append(rules, unique)
		default:
			r.refuse(item, `is not supported by this version; the only rule is "hostname:UNIQUE"`)
		}
	}
	return rules
}
