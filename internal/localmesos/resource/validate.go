package resource

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// Validate checks resources, in either format, as a master does before it
// looks at what they are for.
func Validate(resources []mesos.Resource) error {
	var gpus int64
	for i := range resources {
		r := &resources[i]
		for _, check := range []func(*mesos.Resource) error{validateValue, validateLegacy, validateStack, validateDisk} {
			if err := check(r); err != nil {
				return fmt.Errorf("invalid resource %q: %w", r.Name, err)
			}
		}
		if r.Name == "gpus" {
			gpus += Milli(r.GetScalar().GetValue())
		}
	}
	if gpus%1000 != 0 {
		return errors.New("gpus must be a whole number")
	}
	return nil
}

func validateValue(r *mesos.Resource) error {
	if r.Name == "" {
		return errors.New("it has no name")
	}
	t := r.GetType()
	if t == mesos.TEXT || (t == mesos.SCALAR) != (r.Scalar != nil) ||
		(t == mesos.RANGES) != (r.Ranges != nil) || (t == mesos.SET) != (r.Set != nil) {
		return errors.New("it needs the one of scalar, ranges and set that its type names")
	}
	if v := r.GetScalar().GetValue(); v != 0 && (!(v > 0) || Milli(v) == 0) {
		return errors.New("a scalar is zero or at least 0.001")
	}
	ranges := slices.SortedFunc(slices.Values(r.GetRanges().GetRange()), byBegin)
	for i, span := range ranges {
		if span.Begin > span.End || i > 0 && span.Begin <= ranges[i-1].End {
			return errors.New("its ranges are reversed or overlap")
		}
	}
	items := slices.Sorted(slices.Values(r.GetSet().GetItem()))
	if len(slices.Compact(items)) != len(items) {
		return errors.New("its set repeats an item")
	}
	return nil
}

// validateLegacy checks the legacy fields, and that they agree with the stack if there is one.
func validateLegacy(r *mesos.Resource) error {
	if r.Role == nil && r.Reservation == nil {
		return nil
	}
	if old := r.Reservation; old != nil && (old.Type != nil || old.Role != nil || r.GetRole() == Unreserved) {
		return errors.New("the legacy reservation needs a role beside it, and no type or role within")
	}
	if len(r.Reservations) == 0 {
		return nil
	}
	legacy := *r
	legacy.Reservations = nil
	if legacy = Refine(legacy); kindOf(&legacy) != kindOf(r) {
		return errors.New("role and reservation disagree with reservations")
	}
	return nil
}

func validateStack(r *mesos.Resource) error {
	stack := Refine(*r).Reservations
	for i, entry := range stack {
		if entry.GetType() == mesos.Resource_ReservationInfo_UNKNOWN || entry.Role == nil || *entry.Role == Unreserved {
			return errors.New(`a reservation needs a type and a role other than "*"`)
		}
		if err := ValidateRole(*entry.Role); err != nil {
			return err
		}
		if i > 0 && (entry.GetType() != mesos.Resource_ReservationInfo_DYNAMIC || !descends(*entry.Role, stack[i-1].GetRole())) {
			return errors.New("a refinement must be dynamic and for a descendant of the role beneath it")
		}
	}
	return nil
}

func validateDisk(r *mesos.Resource) error {
	disk := r.Disk
	switch {
	case disk == nil:
		return nil
	case r.Name != "disk":
		return errors.New("only disk may have DiskInfo")
	case disk.Persistence == nil && (disk.Volume != nil || disk.Source == nil):
		return errors.New("without persistence, DiskInfo must have a source and nothing else")
	case disk.Persistence == nil:
		return nil
	case len(Refine(*r).Reservations) == 0:
		return errors.New("a persistent volume needs reserved disk")
	case disk.Volume == nil || disk.Volume.HostPath != nil:
		return errors.New("a persistent volume needs a volume with no host_path")
	}
	return ValidateID(disk.Persistence.ID)
}

// ValidateID checks a framework, task or persistence ID. Each becomes the name of a directory.
func ValidateID(id string) error {
	forbidden := func(c rune) bool { return c == '/' || c == '\\' || c < ' ' || c == 0x7f }
	if id == "" || len(id) > 255 || id == "." || id == ".." || strings.ContainsFunc(id, forbidden) {
		return fmt.Errorf("ID %q cannot name a directory", id)
	}
	return nil
}

// ValidateRole checks a role's name, which may be a path such as a/b.
func ValidateRole(role string) error {
	if role == Unreserved {
		return nil
	}
	for part := range strings.SplitSeq(role, "/") {
		if part == "" || part == "." || part == ".." || part == Unreserved || part[0] == '-' ||
			strings.ContainsAny(part, " \t\n\v\f\r\x7f") {
			return fmt.Errorf("%q is not a valid role", role)
		}
	}
	return nil
}
