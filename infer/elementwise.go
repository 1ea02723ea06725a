package infer

import (
	"math"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

func init() {
	loaders["standardize"] = loadStandardize
	loaders["unit"] = func(*modelfmt.Fields) stage { return rowwise(Normalize) }
	loaders["softmax"] = func(*modelfmt.Fields) stage { return rowwise(Softmax) }
	loaders["reshape"] = func(f *modelfmt.Fields) stage {
		return reshape{f.Int("channels", 1, MaxSampleValues), f.Int("height", 1, MaxSampleValues), f.Int("width", 1, MaxSampleValues)}
	}
}

// standardize computes (x - mean)·scale for each value.
type standardize struct{ mean, scale []float32 }

func loadStandardize(f *modelfmt.Fields) stage {
	mean := f.Tensor("mean", modelfmt.Any).Floats()
	return &standardize{mean, f.Tensor("scale", len(mean)).Floats()}
}

func (s *standardize) shape(in Shape) (Shape, error) {
	_, err := vectorShape(in, len(s.mean), len(s.mean))
	return in, err
}

func (s *standardize) run(dst, src Batch, _ *Workspace) error {
	for i := range src.N {
		in, out, scale := src.Row(i)[:len(s.mean)], dst.Row(i)[:len(s.mean)], s.scale[:len(s.mean)]
		for j, mean := range s.mean {
			out[j] = (in[j] - mean) * scale[j]
		}
	}
	return nil
}

// rowwise is a stage without settings that changes each sample in place.
type rowwise func(x []float32)

func (rowwise) shape(in Shape) (Shape, error) { return in, nil }

func (change rowwise) run(dst, src Batch, _ *Workspace) error {
	copy(dst.Data, src.Data)
	for i := range dst.N {
		change(dst.Row(i))
	}
	return nil
}

// Normalize scales x to unit length. A vector of zeros stays as it is.
func Normalize(x []float32) {
	if square := kernel.Dot(x, x); square > 0 {
		kernel.Scale(x, float32(1/math.Sqrt(float64(square))))
	}
}

// Softmax turns scores into probabilities, in place.
func Softmax(x []float32) {
	top := x[ArgMax(x)]
	for i := range x {
		x[i] -= top
	}
	kernel.Exp(x)
	var sum float32
	for _, v := range x {
		sum += v
	}
	kernel.Scale(x, 1/sum)
}

// ArgMax returns the index of the first of the highest values.
func ArgMax(x []float32) int {
	best := 0
	for i, v := range x {
		if v > x[best] {
			best = i
		}
	}
	return best
}

// reshape reads a row of values as a picture.
type reshape Shape

func (r reshape) shape(in Shape) (Shape, error) {
	_, err := vectorShape(in, Shape(r).Len(), 0)
	return Shape(r), err
}

func (reshape) run(dst, src Batch, _ *Workspace) error {
	copy(dst.Data, src.Data)
	return nil
}
