package modelfmt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// Limits on a model's input.
const (
	MaxInputPixels  = 1 << 22
	MaxInputColumns = 1 << 22
)

// Validate checks all that can be checked without knowing what each kind of stage means.
func (m *Model) Validate() error {
	f := new(Fields)
	m.Input.validate(f)
	f.Require(len(m.Stages) > 0 || m.Detector != nil, "it has no stages")
	f.Require(m.Detector == nil || m.Input.Width > 0, "it has a detector, but no size for a face")
	f.Require(m.Liveness == nil || m.Detector != nil, "it has liveness, but no detector")
	for _, t := range m.tensors() {
		if f.Err == nil {
			f.Err = t.validate()
		}
	}
	if e := m.Embedding; e != nil {
		f.Require(e.After >= 0 && e.After <= len(m.Stages) && e.ID != "", "its embedding has no place or no identity")
		if i := e.Impostors; i != nil {
			f.Require(i.Deviation > 0 && i.Rate > 0 && i.Rate < 1 && i.PairRate > 0 && i.PairRate < 1 && i.AgreeRate >= 0 && i.AgreeRate < 1,
				"its impostor distribution is out of range")
		}
	}
	f.Require((m.Known == nil) == (len(m.Classes) == 0), "it needs both classes and their prototypes, or neither")
	if k := m.Known; k != nil && f.Err == nil {
		f.Require(k.After >= 0 && k.After < len(m.Stages), "its prototypes have no place")
		f.Require(k.Metric == "cosine" || k.Metric == "distance" && k.Scale > 0, "its prototypes have no valid metric")
		f.Require(len(k.Scales) == 0 || len(k.Scales) == len(m.Classes) && slices.Min(k.Scales) > 0, "a class has no scale")
		bounds := append(slices.Clone(k.Starts), k.Prototypes.Shape[0])
		f.Require(len(k.Starts) == len(m.Classes) && bounds[0] == 0 && slices.IsSorted(bounds) &&
			len(slices.Compact(bounds)) == len(m.Classes)+1, "a class has no prototypes")
	}
	if f.Err != nil {
		return Invalid(f.Err)
	}
	return nil
}

func (in Input) validate(f *Fields) {
	switch in.Kind {
	case Table:
		f.Require(in.Channels > 0 && in.Channels <= MaxInputColumns && in.Width == 0 && in.Height == 0, "it takes %d columns", in.Channels)
		f.Require(len(in.Columns) == 0 || len(in.Columns) == in.Channels, "it names %d of %d columns", len(in.Columns), in.Channels)
		f.Require(in.LabelIndex >= 0 && in.LabelIndex <= in.Channels, "its label is in column %d", in.LabelIndex)
		f.Require(len(in.Ignored) <= 1<<12, "it ignores %d columns", len(in.Ignored))
	case Picture:
		f.Require(in.Channels == 1 || in.Channels == 3, "it takes pictures of %d channels", in.Channels)
		fixed := in.Width > 0 && in.Height > 0 && in.Width <= MaxInputPixels/in.Height
		free := in.Width == 0 && in.Height == 0 && in.MaxPixels > 0 && in.MaxPixels <= MaxInputPixels
		f.Require(fixed || free, "it takes pictures of an impossible size")
	default:
		f.Require(false, "its input is of unknown kind %q", in.Kind)
	}
}

func (t *Tensor) byteSize() (int64, error) {
	if t == nil || t.Type.width() == 0 || len(t.Shape) == 0 {
		return 0, errors.New("a tensor has no known type or no shape")
	}
	size := int64(t.Type.width())
	for _, n := range t.Shape {
		if n <= 0 || int64(n) > MaxFileSize/size {
			return 0, fmt.Errorf("a tensor has the impossible shape %v", t.Shape)
		}
		size *= int64(n)
	}
	if t.Type.scaled() {
		size += 4 * int64(t.Shape[0])
	}
	return size, nil
}

func (t *Tensor) validate() error {
	size, err := t.byteSize()
	if err != nil {
		return err
	}
	if size != int64(len(t.Data)) {
		return fmt.Errorf("a tensor of shape %v has %d bytes", t.Shape, len(t.Data))
	}
	floats := t.Data[:t.scaleBytes()]
	if t.Type == Float32 {
		floats = t.Data
	}
	const exponent = 0x7f800000
	for ; len(floats) >= 4; floats = floats[4:] {
		if binary.LittleEndian.Uint32(floats)&exponent == exponent {
			return errors.New("a tensor holds NaN or infinity")
		}
	}
	return nil
}
