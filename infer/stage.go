package infer

import (
	"fmt"

	"facerec/internal/hint"
	"facerec/modelfmt"
)

// A stage is the running form of a modelfmt.Stage. It is immutable, and safe for concurrent use.
type stage interface {
	// shape returns the output's shape for an input's, or says why that input won't do.
	shape(in Shape) (Shape, error)
	// run fills all of dst from src, which it leaves unchanged. A sample's result does not depend on
	// the others in the batch. A classifier gives a score for each class, the highest for its choice.
	run(dst, src Batch, w *Workspace) error
}

// A loader builds a stage. It records faults in f, after which its result is ignored. It must be
// quick: packing weights waits for the first run (sync.OnceValue), as a command may never need them.
type loader func(f *modelfmt.Fields) stage

// loaders has an entry for each kind of stage, which the stage's own file adds in an init function.
var loaders = map[string]loader{}

func loadStage(s *modelfmt.Stage) (stage, error) {
	load, ok := loaders[s.Kind]
	if !ok {
		return nil, hint.Errorf("upgrade facerec", "%w: it has a stage of kind %q", modelfmt.ErrNewer, s.Kind)
	}
	f := &modelfmt.Fields{Stage: s}
	loaded := load(f)
	if f.Err != nil {
		return nil, modelfmt.Invalid(fmt.Errorf("%s: %w", s.Kind, f.Err))
	}
	return loaded, nil
}

// vectorShape is the shape method of a stage that turns a fixed number of values into another.
func vectorShape(in Shape, inputs, outputs int) (Shape, error) {
	if in.Len() != inputs {
		return Shape{}, fmt.Errorf("takes %d values, but gets %d", inputs, in.Len())
	}
	return Vector(outputs), nil
}

// needPicture refuses what is not a picture of at least side by side pixels.
func needPicture(in Shape, side int) error {
	switch {
	case in.IsVector() && in.C > 3:
		return hint.Errorf("put it before the stages that make vectors; for a table of pixels, start with reshape:WxH",
			"needs a picture, but gets a vector of %d values", in.C)
	case in.H < side || in.W < side:
		return hint.Errorf("use a larger picture", "needs a picture of at least %dx%d, but gets %dx%d", side, side, in.W, in.H)
	}
	return nil
}
