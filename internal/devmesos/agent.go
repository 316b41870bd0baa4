package devmesos

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/berth/berth/internal/localmesos"
	"github.com/berth/berth/internal/localmesos/resource"
)

// Agent describes one agent. A resource left at zero is not offered.
type Agent struct {
	Hostname string
	// Attributes become scalars if they read as numbers, as in Mesos, and text otherwise.
	Attributes map[string]string
	CPUs       float64
	// DiskMiB is the root disk.
	MemMiB, DiskMiB int64
	// FirstPort and LastPort are inclusive.
	FirstPort, LastPort uint16
	Disks               []Disk
	// Scalars and Sets are further resources, by name.
	Scalars map[string]float64
	Sets    map[string][]string
}

// Disk is a PATH or MOUNT disk.
type Disk struct {
	// Mount makes it a MOUNT disk, for which real Mesos wants Root to be a
	// mount point. Destroying its volume deletes everything under Root.
	Mount bool
	// Root is made if it is missing. A relative one is under the agent's work directory.
	Root    string
	SizeMiB int64
}

// DefaultAgents returns agent-1 to agent-n, in racks a, b and c in turn.
//
// All share one address, so their ports are disjoint. An agent's ports do not
// depend on n, or adding agents would invalidate the others' reservations.
func DefaultAgents(n int) []Agent {
	var agents []Agent
	next := 31000
	for i := range n {
		agent := Agent{
			Hostname:   fmt.Sprintf("agent-%d", i+1),
			Attributes: map[string]string{"rack": string(rune('a' + i%3))},
			CPUs:       8, MemMiB: 16 << 10, DiskMiB: 100 << 10,
		}
		if last := next + portCount(i) - 1; last <= math.MaxUint16 {
			agent.FirstPort, agent.LastPort = uint16(next), uint16(last)
			next = last + 1
		}
		agents = append(agents, agent)
	}
	return agents
}

// portCount keeps ten agents below 32768, where Linux's ephemeral ports
// begin, and still leaves some for each of ten thousand.
func portCount(index int) int {
	switch {
	case index < 3:
		return 400
	case index < 100:
		return 80
	default:
		return 2
	}
}

// AgentDir returns the work directory of an agent, given [Config.Dir].
func AgentDir(dir, hostname string) string { return localmesos.AgentDir(dir, hostname) }

var (
	hostnamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	// attributePattern is the text that Mesos's --attributes flag can carry.
	attributePattern = regexp.MustCompile(`^[A-Za-z0-9_/.-]+$`)
)

// prepareAgents checks the agents, makes their directories and describes them in Mesos's terms.
func prepareAgents(dir string, agents []Agent) ([]localmesos.Agent, error) {
	var described []localmesos.Agent
	seen := map[string]bool{}
	for _, agent := range agents {
		if !hostnamePattern.MatchString(agent.Hostname) || seen[agent.Hostname] {
			return nil, fmt.Errorf("the agent hostname %q is invalid or repeated", agent.Hostname)
		}
		seen[agent.Hostname] = true
		d, err := agent.prepare(AgentDir(dir, agent.Hostname))
		if err != nil {
			return nil, fmt.Errorf("agent %s: %w", agent.Hostname, err)
		}
		described = append(described, d)
	}
	return described, nil
}

func (a *Agent) prepare(workDir string) (localmesos.Agent, error) {
	resources := a.resources()
	attributes, err := a.attributes()
	if err := errors.Join(err, resource.Validate(resources)); err != nil {
		return localmesos.Agent{}, err
	}
	err = os.MkdirAll(workDir, 0o755)
	for _, disk := range a.Disks {
		if disk.Root == "" || disk.SizeMiB <= 0 {
			return localmesos.Agent{}, errors.New("a disk needs a root and a size")
		}
		if !filepath.IsAbs(disk.Root) {
			disk.Root = filepath.Join(workDir, disk.Root)
		}
		err = errors.Join(err, os.MkdirAll(disk.Root, 0o755))
		resources = append(resources, disk.resource())
	}
	return localmesos.Agent{Hostname: a.Hostname, Resources: resources, Attributes: attributes}, err
}

// resources names even the empty ones, which a real agent would otherwise fill in from the machine.
func (a *Agent) resources() []mesos.Resource {
	ports := mesos.Resource{Name: "ports", Type: mesos.RANGES.Enum(), Ranges: &mesos.Value_Ranges{}}
	if a.FirstPort != 0 || a.LastPort != 0 {
		ports.Ranges.Range = []mesos.Value_Range{{Begin: uint64(a.FirstPort), End: uint64(a.LastPort)}}
	}
	resources := []mesos.Resource{scalar("cpus", a.CPUs), scalar("mem", float64(a.MemMiB)), scalar("disk", float64(a.DiskMiB)), ports}
	for _, name := range slices.Sorted(maps.Keys(a.Scalars)) {
		resources = append(resources, scalar(name, a.Scalars[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Sets)) {
		resources = append(resources, mesos.Resource{Name: name, Type: mesos.SET.Enum(), Set: &mesos.Value_Set{Item: a.Sets[name]}})
	}
	return resources
}

func (a *Agent) attributes() ([]mesos.Attribute, error) {
	var attributes []mesos.Attribute
	for _, name := range slices.Sorted(maps.Keys(a.Attributes)) {
		value := a.Attributes[name]
		if !attributePattern.MatchString(name) || !attributePattern.MatchString(value) {
			return nil, fmt.Errorf("the attribute %s:%s may have only letters, digits and _/.- on each side", name, value)
		}
		attribute := mesos.Attribute{Name: name, Type: mesos.TEXT, Text: &mesos.Value_Text{Value: value}}
		if number, err := strconv.ParseFloat(value, 64); err == nil && strings.Trim(value, "0123456789.-e") == "" {
			attribute = mesos.Attribute{Name: name, Type: mesos.SCALAR, Scalar: &mesos.Value_Scalar{Value: number}}
		}
		attributes = append(attributes, attribute)
	}
	return attributes, nil
}

func (d Disk) resource() mesos.Resource {
	source := &mesos.Resource_DiskInfo_Source{Type: mesos.Resource_DiskInfo_Source_PATH, Path: &mesos.Resource_DiskInfo_Source_Path{Root: &d.Root}}
	if d.Mount {
		source = &mesos.Resource_DiskInfo_Source{Type: mesos.Resource_DiskInfo_Source_MOUNT, Mount: &mesos.Resource_DiskInfo_Source_Mount{Root: &d.Root}}
	}
	r := scalar("disk", float64(d.SizeMiB))
	r.Disk = &mesos.Resource_DiskInfo{Source: source}
	return r
}

func scalar(name string, value float64) mesos.Resource {
	return mesos.Resource{Name: name, Type: mesos.SCALAR.Enum(), Scalar: &mesos.Value_Scalar{Value: value}}
}
