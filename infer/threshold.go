package infer

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// CanIdentify returns an error that says why, if the model cannot tell members from strangers.
func (m *Model) CanIdentify() error {
	if err := m.CanEmbed(); err != nil {
		return err
	}
	if m.Spec.Embedding.Impostors == nil {
		return hint.Errorf("use a face model, from `facerec pull` or `facerec train --preset face`", "this model has no threshold for telling people apart")
	}
	return nil
}

// Calibration turns rates of error into cosines. No cosine reaches the thresholds of its zero value,
// which is that of a model that cannot identify.
type Calibration struct {
	model *modelfmt.Impostors
	// mean and deviation are those of atanh(cosine) between the people of one gallery.
	mean, deviation float64
}

// Calibration returns the model's own, which knows nothing of any gallery.
func (m *Model) Calibration() Calibration {
	if m.Spec.Embedding == nil || m.Spec.Embedding.Impostors == nil {
		return Calibration{}
	}
	impostors := m.Spec.Embedding.Impostors
	return Calibration{impostors, impostors.Mean, impostors.Deviation}
}

// Threshold is that of the model's own Calibration.
func (m *Model) Threshold(people int, strangerRate float64) float32 {
	return m.Calibration().Threshold(people, strangerRate)
}

// StrangerRate returns rate or, if that is 0, the model's own.
func (c Calibration) StrangerRate(rate float64) float64 {
	if rate == 0 && c.model != nil {
		return c.model.Rate
	}
	return rate
}

// Threshold returns the lowest cosine that earns a name in a gallery of so many people, so that at
// most the given share of strangers gets one. A rate of 0 is the model's own.
func (c Calibration) Threshold(people int, strangerRate float64) float32 {
	if c.model == nil {
		return c.passedBy(0)
	}
	return c.passedBy(c.StrangerRate(strangerRate) * min(1/float64(max(people, 1)), c.model.PairRate/c.model.Rate))
}

// SamePerson returns the cosine from which two photos that are said to show one person are believed.
// It is far looser than a threshold, and opens no door.
func (c Calibration) SamePerson() float32 {
	if c.model == nil {
		return c.passedBy(0)
	}
	return c.passedBy(cmp.Or(c.model.AgreeRate, math.Sqrt(c.model.PairRate)))
}

// Margin returns the lead that the nearest person needs over the next.
func (c Calibration) Margin() float32 {
	if c.model == nil {
		return c.passedBy(0)
	}
	return float32(c.model.Deviation / 3)
}

// passedBy returns the cosine that a given share of pairs of different people passes.
func (c Calibration) passedBy(share float64) float32 {
	if !(share > 0 && share < 1) {
		return float32(math.Inf(1))
	}
	z := math.Sqrt2 * math.Erfcinv(2*share)
	return float32(math.Tanh(max(c.model.Mean+z*c.model.Deviation, c.mean+z*c.deviation)))
}

const (
	// likenessSample is the most templates that For compares with each other.
	likenessSample = 32
	// modelPairs is the number of a gallery's pairs that weigh as much as the model's calibration.
	modelPairs = 10
)

var likenessScratch = sync.Pool{New: func() any { return new([]float32) }}

// For returns the calibration for a gallery. People of one age and origin, seen by one camera, look
// more alike than the model's samples do, and so do the strangers who pass that camera. Where the
// gallery's own people show that, the thresholds rise. They never fall.
func (c Calibration) For(gallery *Index) Calibration {
	if c.model == nil {
		return c
	}
	scratch := likenessScratch.Get().(*[]float32)
	defer likenessScratch.Put(scratch)
	*scratch = gallery.appendSample((*scratch)[:0], likenessSample)
	sample := kernel.View(len(*scratch)/gallery.dim, gallery.dim, *scratch)

	mean, deviation := c.model.Mean, c.model.Deviation
	n, sum, squares := float64(modelPairs), modelPairs*mean, modelPairs*(mean*mean+deviation*deviation)
	// Twins, and one person under two names, say nothing about strangers.
	twins := min(math.Tanh(mean+5*deviation), 0.999)
	for i := range sample.Rows {
		for j := range i {
			if cosine := float64(kernel.Dot(sample.Row(i), sample.Row(j))); math.Abs(cosine) < twins {
				v := math.Atanh(cosine)
				n, sum, squares = n+1, sum+v, squares+v*v
			}
		}
	}
	c.mean, c.deviation = sum/n, math.Sqrt(max(0, squares/n-sum*sum/n/n))
	return c
}

// appendSample appends up to n templates, from evenly spread slots.
func (x *Index) appendSample(dst []float32, n int) []float32 {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for i := range n {
		for slot := i * x.end / n; slot < (i+1)*x.end/n; slot++ {
			chunk, row := &x.chunks[slot/x.rowsPerChunk], slot%x.rowsPerChunk
			if scale := chunk.scales[row]; scale != 0 {
				dst = slices.Grow(dst, x.dim)
				for _, v := range chunk.coarse[row*x.stride:][:x.dim] {
					dst = append(dst, scale*float32(v))
				}
				break
			}
		}
	}
	return dst
}
