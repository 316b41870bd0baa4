package resource

import (
	"errors"
	"fmt"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// Conversion is what an operation does to an agent's resources.
type Conversion struct {
	Consumed, Produced Set
}

// Apply makes the conversion in s, or leaves s alone if it lacks the input.
func (s Set) Apply(c Conversion) error {
	if !s.Contains(c.Consumed) {
		return fmt.Errorf("%s does not contain %s", s.named(c.Consumed), c.Consumed)
	}
	s.Subtract(c.Consumed)
	s.Add(c.Produced)
	return nil
}

// named keeps an error message short on an agent with thousands of reservations.
func (s Set) named(wanted Set) Set {
	near := s.Filter(func(r *mesos.Resource) bool { return Role(r) == Unreserved })
	for k := range wanted {
		if e, ok := s[k]; ok {
			near[k] = e
		}
	}
	return near
}

// Operands returns the resources that an operation other than a launch names.
func Operands(op *mesos.Offer_Operation) []mesos.Resource {
	switch {
	case op.Type == mesos.Offer_Operation_RESERVE:
		return op.Reserve.GetResources()
	case op.Type == mesos.Offer_Operation_UNRESERVE:
		return op.Unreserve.GetResources()
	case op.Type == mesos.Offer_Operation_CREATE:
		return op.Create.GetVolumes()
	case op.Type == mesos.Offer_Operation_DESTROY:
		return op.Destroy.GetVolumes()
	case op.Type == mesos.Offer_Operation_GROW_VOLUME && op.GrowVolume != nil:
		return []mesos.Resource{op.GrowVolume.Volume, op.GrowVolume.Addition}
	case op.Type == mesos.Offer_Operation_SHRINK_VOLUME && op.ShrinkVolume != nil:
		return []mesos.Resource{op.ShrinkVolume.Volume}
	}
	return nil
}

// Convert works out what an operation consumes and produces. It applies every
// rule that depends on the operation alone.
func Convert(op *mesos.Offer_Operation) (Conversion, error) {
	if len(Operands(op)) == 0 {
		return Conversion{}, fmt.Errorf("%s names no resources that an agent here can convert", op.Type)
	}
	if err := Validate(Operands(op)); err != nil {
		return Conversion{}, err
	}
	operands := Write(Operands(op), Refined, "")
	switch op.Type {
	case mesos.Offer_Operation_RESERVE:
		if len(op.Reserve.Source) > 0 {
			return relabel(op.Reserve.Source, operands)
		}
		return Conversion{each(operands, popped), Of(operands...)}, all(operands, dynamic)
	case mesos.Offer_Operation_UNRESERVE:
		return Conversion{Of(operands...), each(operands, popped)}, errors.Join(all(operands, dynamic), all(operands, notVolume))
	case mesos.Offer_Operation_CREATE:
		return Conversion{each(operands, plainDisk), Of(operands...)}, all(operands, writableVolume)
	case mesos.Offer_Operation_DESTROY:
		return Conversion{Of(operands...), each(operands, plainDisk)}, all(operands, writableVolume)
	case mesos.Offer_Operation_GROW_VOLUME:
		return grow(operands[0], operands[1])
	default:
		return shrink(operands[0], Milli(op.ShrinkVolume.Subtract.Value))
	}
}

// Base returns the resources that operations turned into s: the same, without
// volumes and dynamic reservations.
func (s Set) Base() Set {
	return each(s.List(), func(r mesos.Resource) mesos.Resource {
		for IsDynamic(&r) {
			r = popped(r)
		}
		return plainDisk(r)
	})
}

func relabel(source, target []mesos.Resource) (Conversion, error) {
	if err := errors.Join(Validate(source), all(target, dynamic)); err != nil {
		return Conversion{}, err
	}
	source = Write(source, Refined, "")
	for _, side := range [][]mesos.Resource{source, target} {
		stack := func(r mesos.Resource) kind { return kindOf(&mesos.Resource{Reservations: r.Reservations}) }
		for _, r := range side {
			if stack(r) != stack(side[0]) {
				return Conversion{}, errors.New("source and resources must each have one reservation throughout")
			}
		}
	}
	bare := func(r mesos.Resource) mesos.Resource { r.Reservations = nil; return r }
	if from, to := each(source, bare), each(target, bare); !from.Contains(to) || !to.Contains(from) {
		return Conversion{}, errors.New("source and resources may differ only in their reservations")
	}
	return Conversion{Of(source...), Of(target...)}, nil
}

func grow(volume, addition mesos.Resource) (Conversion, error) {
	if err := resizable(&volume); err != nil {
		return Conversion{}, err
	}
	more := Milli(addition.GetScalar().GetValue())
	if disk := plainDisk(volume); more <= 0 || kindOf(&disk) != kindOf(&addition) {
		return Conversion{}, errors.New("the addition must be plain disk with the volume's source and reservation")
	}
	return Conversion{Of(volume, addition), Of(resized(volume, Milli(volume.GetScalar().GetValue())+more))}, nil
}

func shrink(volume mesos.Resource, less int64) (Conversion, error) {
	if err := resizable(&volume); err != nil {
		return Conversion{}, err
	}
	size := Milli(volume.GetScalar().GetValue())
	if less <= 0 || less >= size {
		return Conversion{}, errors.New("subtract must lie strictly between zero and the volume's size")
	}
	return Conversion{Of(volume), Of(resized(volume, size-less), resized(plainDisk(volume), less))}, nil
}

func each(resources []mesos.Resource, change func(mesos.Resource) mesos.Resource) Set {
	changed := make([]mesos.Resource, len(resources))
	for i, r := range resources {
		changed[i] = change(r)
	}
	return Of(changed...)
}

func popped(r mesos.Resource) mesos.Resource {
	r.Reservations = r.Reservations[:max(len(r.Reservations)-1, 0)]
	return r
}

func plainDisk(r mesos.Resource) mesos.Resource {
	source := r.GetDisk().GetSource()
	r.Disk = nil
	if source != nil {
		r.Disk = &mesos.Resource_DiskInfo{Source: source}
	}
	return r
}

func resized(r mesos.Resource, milli int64) mesos.Resource {
	r.Scalar = scalarOf(milli)
	return r
}

func all(resources []mesos.Resource, rule func(*mesos.Resource) error) error {
	for i := range resources {
		if err := rule(&resources[i]); err != nil {
			return fmt.Errorf("%s %w", Of(resources[i]), err)
		}
	}
	return nil
}

func dynamic(r *mesos.Resource) error {
	if !IsDynamic(r) {
		return errors.New("is not dynamically reserved")
	}
	return nil
}

func notVolume(r *mesos.Resource) error {
	if IsVolume(r) {
		return errors.New("is a volume, which must be destroyed before it is unreserved")
	}
	return nil
}

func writableVolume(r *mesos.Resource) error {
	if !IsVolume(r) || r.Disk.Volume.GetMode() != mesos.RW {
		return errors.New("is not a persistent volume with mode RW")
	}
	return nil
}

func resizable(r *mesos.Resource) error {
	if IsMount(r) {
		return errors.New("a MOUNT disk cannot be resized")
	}
	return all([]mesos.Resource{*r}, writableVolume)
}
