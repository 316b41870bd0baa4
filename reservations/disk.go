package reservations

// DiskType is the kind of disk that an agent offers.
type DiskType string

// The disks of a Mesos agent.
const (
	RootDisk  DiskType = "root"  // the agent's work directory; divisible
	PathDisk  DiskType = "path"  // another directory; divisible
	MountDisk DiskType = "mount" // a whole filesystem; never split
)
