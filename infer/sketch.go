package infer

import "facerec/modelfmt"

func init() { loaders["sketch"] = loadSketch }

// sketch runs its parts, and adds a count sketch of the input to their last outputs: input i, times
// factors[i], goes to bucket i mod buckets. A sketch keeps dot products, nearly, with no matrix to store.
type sketch struct {
	parts   *Chain
	factors []float32
	buckets int
}

func loadSketch(f *modelfmt.Fields) stage {
	s := &sketch{factors: f.Tensor("factors", 1, modelfmt.Any).Floats(), buckets: f.Int("buckets", 1, MaxSampleValues)}
	var err error
	s.parts, err = NewChain(f.Stage.Parts)
	f.Require(err == nil, "%w", err)
	return s
}

func (s *sketch) shape(in Shape) (Shape, error) {
	out, err := s.parts.OutputShape(in)
	if err != nil {
		return Shape{}, err
	}
	return vectorShape(in, len(s.factors), out.Len()*min(1, out.Len()/s.buckets))
}

func (s *sketch) run(dst, src Batch, w *Workspace) error {
	out, err := s.parts.Run(w, src)
	if err != nil {
		return err
	}
	copy(dst.Data, out.Data)
	for i := range src.N {
		AddSketch(dst.Row(i)[dst.Len()-s.buckets:], src.Row(i), s.factors)
	}
	return nil
}

// AddSketch adds x[i]·factors[i] to buckets[i mod len(buckets)].
func AddSketch(buckets, x, factors []float32) {
	for from := 0; from < len(x); from += len(buckets) {
		run := x[from:min(from+len(buckets), len(x))]
		signed, sums := factors[from:][:len(run)], buckets[:len(run)]
		for j, v := range run {
			sums[j] += v * signed[j]
		}
	}
}
