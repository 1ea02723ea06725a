package modelfmt

import (
	"fmt"
	"slices"
)

// Any stands for an axis of any length in Fields.Tensor.
const Any = -1

// Fields reads a stage's settings and remembers the first that is missing or out of range, so that
// a loader checks Err once, before it uses any of them.
type Fields struct {
	Stage *Stage
	Err   error
}

// Require records a fault unless ok.
func (f *Fields) Require(ok bool, format string, args ...any) {
	if !ok && f.Err == nil {
		f.Err = fmt.Errorf(format, args...)
	}
}

// Float returns a number, or zero where the stage lacks it.
func (f *Fields) Float(name string) float64 { return f.Stage.Numbers[name] }

// Int returns a whole number from lo to hi. A missing one counts as zero.
func (f *Fields) Int(name string, lo, hi int) int {
	v := f.Stage.Numbers[name]
	if v < float64(lo) || v > float64(hi) || v != float64(int(v)) {
		f.Require(false, "%s is %v, not a whole number from %d to %d", name, v, lo, hi)
		return lo
	}
	return int(v)
}

// Word returns a word that must be among allowed. A missing one counts as "".
func (f *Fields) Word(name string, allowed ...string) string {
	v := f.Stage.Words[name]
	f.Require(slices.Contains(allowed, v), "%s is %q, not one of %q", name, v, allowed)
	return v
}

// List returns n integers from lo to hi, or any number of them where n is Any.
func (f *Fields) List(name string, n, lo, hi int) []int {
	list := f.Stage.Lists[name]
	if n != Any && len(list) != n || slices.ContainsFunc(list, func(v int) bool { return v < lo || v > hi }) {
		f.Require(false, "%s is %v, with a wrong length or a value outside %d to %d", name, list, lo, hi)
		return slices.Repeat([]int{lo}, max(n, 0))
	}
	return list
}

// Tensor returns a tensor of the given shape. After a fault it returns an empty one of that rank.
func (f *Fields) Tensor(name string, shape ...int) *Tensor {
	t := f.Stage.Tensors[name]
	if t != nil && slices.EqualFunc(t.Shape, shape, func(got, want int) bool { return got == want || want == Any }) {
		return t
	}
	f.Require(false, "tensor %s is missing or not of shape %v", name, shape)
	return &Tensor{Type: Float32, Shape: make([]int, len(shape))}
}

// Optional decodes a vector of n values, or returns nil where the stage lacks it.
func (f *Fields) Optional(name string, n int) []float32 {
	if f.Stage.Tensors[name] == nil {
		return nil
	}
	return f.Tensor(name, n).Floats()
}
