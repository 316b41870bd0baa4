package reservations

// DiskType is the kind of disk that an agent offers.
type DiskType string

// The disks of a Mesos agent.
const (
	RootDisk  DiskType = "root"  // the agent's work directory; divisible
	PathDisk  DiskType = "path"  // another directory; divisible
	MountDisk DiskType = "mount" // a whole filesystem; never split
)

// Source names a PATH or MOUNT disk of an agent. Its zero value is the root disk.
type Source struct {
	Type DiskType `json:"type"`
	Root string   `json:"root"`
}

// DiskType is the source's type, RootDisk included.
func (s Source) DiskType() DiskType {
	if s.Type == "" {
		return RootDisk
	}
	return s.Type
}
