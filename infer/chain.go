package infer

import (
	"context"
	"fmt"
	"iter"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// MaxSampleValues bounds one sample's output at any stage.
const MaxSampleValues = 1 << 24

// Chain runs stages one after another. It is immutable, and safe for concurrent use.
type Chain struct {
	stages []stage
	kinds  []string
}

// NewChain loads stages, and folds neighbouring linear ones into one matrix where that is less work.
func NewChain(stages []modelfmt.Stage) (*Chain, error) {
	c := new(Chain)
	for i := range stages {
		next, err := loadStage(&stages[i])
		if err != nil {
			return nil, err
		}
		if last := len(c.stages) - 1; last >= 0 {
			if both := fold(c.stages[last], next); both != nil {
				c.stages[last] = both
				continue
			}
		}
		c.stages, c.kinds = append(c.stages, next), append(c.kinds, stages[i].Kind)
	}
	return c, nil
}

func (c *Chain) shapeAfter(i int, in Shape) (Shape, error) {
	out, err := c.stages[i].shape(in)
	if err != nil {
		return Shape{}, fmt.Errorf("%s %w", c.kinds[i], err)
	}
	if values := float64(out.C) * float64(out.H) * float64(out.W); min(out.C, out.H, out.W) < 1 || values > MaxSampleValues {
		return Shape{}, fmt.Errorf("%s makes %.0f values of a sample, outside the limits of 1 to %d", c.kinds[i], values, MaxSampleValues)
	}
	return out, nil
}

// OutputShape returns the shape that the chain makes of in.
func (c *Chain) OutputShape(in Shape) (Shape, error) {
	out, _, err := c.measure(in)
	return out, err
}

// measure also returns the number of values that a sample takes in all stages together.
func (c *Chain) measure(in Shape) (out Shape, values int64, err error) {
	for i := range c.stages {
		if in, err = c.shapeAfter(i, in); err != nil {
			return Shape{}, 0, err
		}
		if values += int64(in.Len()); values > 4*MaxSampleValues {
			return Shape{}, 0, fmt.Errorf("the stages make more than %d values of a sample", 4*MaxSampleValues)
		}
	}
	return in, values, nil
}

// Run pushes a batch through the stages on the calling goroutine. The result is valid until w.Reset.
func (c *Chain) Run(w *Workspace, in Batch) (Batch, error) {
	for i, s := range c.stages {
		shape, err := c.shapeAfter(i, in.Shape)
		if err != nil {
			return Batch{}, err
		}
		out := w.batch(shape, in.N)
		mark := w.used
		if err := s.run(out, in, w); err != nil {
			return Batch{}, err
		}
		w.used, in = mark, out
	}
	return in, nil
}

// blockRows is the number of samples to run at once: enough to reuse weights, few enough for the cache.
func blockRows(valuesPerSample int64) int { return int(max(1, min(96, 1<<19/max(1, valuesPerSample)))) }

// RunAll runs a batch of any size on all threads, into new memory. It calls progress, unless nil,
// with the size of each finished block.
func (c *Chain) RunAll(ctx context.Context, in Batch, progress func(samples int)) (Batch, error) {
	shape, values, err := c.measure(in.Shape)
	if err != nil {
		return Batch{}, err
	}
	out, block := Batch{shape, in.N, make([]float32, in.N*shape.Len())}, blockRows(values)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	kernel.Share((in.N+block-1)/block, func(blocks iter.Seq[int]) {
		var w Workspace
		for i := range blocks {
			if ctx.Err() != nil {
				return
			}
			w.Reset()
			part, err := c.Run(&w, in.Slice(i*block, min((i+1)*block, in.N)))
			if err != nil {
				fail(err)
				return
			}
			copy(out.Data[i*block*shape.Len():], part.Data)
			if progress != nil {
				progress(part.N)
			}
		}
	})
	return out, context.Cause(ctx)
}
