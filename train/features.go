package train

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/preprocess"
	"facerec/train/fit"
)

// front is the start of a model that learns nothing from the data: its input, a backbone's stages, and
// the pipeline's leading fixed steps. Its output has one shape, and serves every fold of an evaluation.
type front struct {
	model modelfmt.Model
	// steps is the number of the pipeline's steps that it covers.
	steps int
	shape infer.Shape
}

const (
	// A picture that keeps its own size is shrunk to this, which costs about 10 ms in LBP.
	freeSizePixels = 1 << 19
	// Where pictures must have one size and the pipeline names none, it is their usual size, up to this.
	commonSizePixels = 128 * 128
	maxFeatureValues = 1<<31 - 1
)

func newFront(ctx context.Context, data *Dataset, pipeline Pipeline, backbone *modelfmt.Model) (*front, error) {
	f := &front{model: modelfmt.Model{Input: data.Input}}
	var usualWidth, usualHeight int
	switch {
	case backbone != nil && data.Input.Kind != backbone.Input.Kind || backbone != nil && data.Input.Kind == modelfmt.Table:
		return nil, hint.Errorf("give a folder of pictures, and a model from `facerec import`", "a backbone works on pictures alone")
	case backbone != nil:
		f.model = modelfmt.Model{Input: backbone.Input, Detector: backbone.Detector, Liveness: backbone.Liveness}
		f.model.Stages = slices.Clone(backbone.Stages[:backboneStages(backbone)])
	case data.Input.Kind == modelfmt.Picture:
		f.model.Input.MaxPixels = freeSizePixels
		f.model.Input.Channels, usualWidth, usualHeight = survey(data.Paths)
	}
	for _, s := range pipeline.steps[:pipeline.embeddingSteps()] {
		if s.role != fit.Fixed {
			break
		}
		stages, err := s.fit(ctx, fit.Data{Shape: infer.InputShape(f.model.Input, 256, 256)})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.text, err)
		}
		if f.steps++; !f.absorb(stages[0]) {
			f.model.Stages = append(f.model.Stages, stages...)
		}
	}
	chain, err := infer.NewChain(f.model.Stages)
	if err != nil {
		return nil, err
	}
	in := &f.model.Input
	if in.MaxPixels > 0 {
		small, smallErr := chain.OutputShape(infer.InputShape(*in, 200, 300))
		if large, err := chain.OutputShape(infer.InputShape(*in, 600, 500)); err != nil || smallErr != nil || small != large {
			shrink := min(1, math.Sqrt(commonSizePixels/float64(usualWidth*usualHeight)))
			in.Width, in.Height, in.MaxPixels = max(1, int(float64(usualWidth)*shrink)), max(1, int(float64(usualHeight)*shrink)), 0
		}
	}
	return f, f.measure()
}

// fixedFront runs steps that learn nothing on a given input, and leaves that input as it is.
func fixedFront(input modelfmt.Input, detector *modelfmt.Stage, steps []step) (*front, error) {
	f := &front{model: modelfmt.Model{Input: input, Detector: detector}}
	for ; steps[f.steps].role == fit.Fixed; f.steps++ {
		f.model.Stages = append(f.model.Stages, modelfmt.Stage(steps[f.steps].fitter.(fit.Constant)))
	}
	return f, f.measure()
}

// measure sets the shape of the front's output, which no longer depends on a picture's size.
func (f *front) measure() error {
	chain, err := infer.NewChain(f.model.Stages)
	if err == nil {
		f.shape, err = chain.OutputShape(infer.InputShape(f.model.Input, 256, 256))
	}
	return err
}

// backboneStages is the number of a model's stages that make features: those up to its embedding.
func backboneStages(backbone *modelfmt.Model) int {
	if backbone.Embedding != nil {
		return backbone.Embedding.After
	}
	return len(backbone.Stages)
}

// absorb lets the input do a leading grey or resize, straight from the decoder's planes.
func (f *front) absorb(stage modelfmt.Stage) bool {
	in := &f.model.Input
	switch {
	case len(f.model.Stages) > 0 || in.Kind != modelfmt.Picture:
		return false
	case stage.Kind == "grey":
		in.Channels = 1
	case stage.Kind == "resize":
		in.Width, in.Height, in.MaxPixels = int(stage.Numbers["width"]), int(stage.Numbers["height"]), 0
	default:
		return false
	}
	return true
}

// survey finds, from a spread of the pictures, whether they have colour and what size they usually are.
func survey(paths []string) (channels, width, height int) {
	type look struct {
		width, height int
		colour        bool
	}
	looks := make([]look, min(24, len(paths)))
	kernel.Parallel(len(looks), func(i int) {
		if frame, err := preprocess.DecodeFile(paths[i*len(paths)/len(looks)]); err == nil {
			looks[i].width, looks[i].height = frame.Size()
			looks[i].colour = frame.Colour()
		}
	})
	looks = slices.DeleteFunc(looks, func(l look) bool { return l.width == 0 })
	if len(looks) == 0 {
		return 1, 64, 64
	}
	slices.SortFunc(looks, func(a, b look) int { return a.width*a.height - b.width*b.height })
	usual, channels := looks[len(looks)/2], 1
	if slices.ContainsFunc(looks, func(l look) bool { return l.colour }) {
		channels = 3
	}
	return channels, usual.width, usual.height
}

// features are a dataset's samples as they leave the front.
type features struct {
	x fit.Matrix
	// usable lists the samples that have a row in x, and skipped says what is wrong with the others.
	usable  []int
	skipped []error
}

func (f *front) extract(ctx context.Context, data *Dataset) (*features, error) {
	n := max(len(data.Paths), len(data.Labels))
	if values := int64(n) * int64(f.shape.Len()); values > maxFeatureValues {
		return nil, hint.Errorf("start the pipeline with a smaller resize:WxH, or use fewer samples",
			"%d samples of %d values each need %d GB, and the limit is 8", n, f.shape.Len(), values>>28)
	}
	out, faults := &features{}, make([]error, n)
	var err error
	if data.Input.Kind == modelfmt.Table {
		rows := fit.Data{X: kernel.View(n, data.Input.Channels, data.Values), Shape: infer.Vector(data.Input.Channels)}
		if err = checkFinite(rows.X); err == nil && len(f.model.Stages) > 0 {
			rows, err = rows.Apply(ctx, f.model.Stages...)
		}
		out.x = rows.X
	} else {
		out.x = kernel.NewMatrix(n, f.shape.Len())
		err = f.readPictures(ctx, out.x, data.Paths, faults)
	}
	if err != nil {
		return nil, err
	}
	for i, fault := range faults {
		if fault != nil {
			out.skipped = append(out.skipped, fmt.Errorf("%s: %w", data.Paths[i], fault))
			continue
		}
		copy(out.x.Row(len(out.usable)), out.x.Row(i))
		out.usable = append(out.usable, i)
	}
	if len(out.usable) == 0 && n > 0 {
		return nil, fmt.Errorf("no picture can be used; the first: %w", out.skipped[0])
	}
	out.x = out.x.Slice(0, len(out.usable))
	return out, checkFinite(out.x)
}

func (f *front) readPictures(ctx context.Context, dst fit.Matrix, paths []string, faults []error) error {
	model, err := infer.New(&modelfmt.Model{Input: f.model.Input, Detector: f.model.Detector})
	if err != nil {
		return err
	}
	chain, err := infer.NewChain(f.model.Stages)
	if err != nil {
		return err
	}
	task := fit.Start(ctx, "reading pictures", len(paths))
	defer task.Done()
	kernel.Share(len(paths), func(indices iter.Seq[int]) {
		session, work := model.NewSession(), new(infer.Workspace)
		for i := range indices {
			if ctx.Err() != nil {
				return
			}
			in, err := largestFace(session, paths[i])
			if work.Reset(); err == nil {
				in, err = chain.Run(work, in)
			}
			copy(dst.Row(i), in.Data)
			faults[i] = err
			task.Add(1)
		}
	})
	return ctx.Err()
}

// largestFace returns a picture file as a model's first stage receives it.
func largestFace(session *infer.Session, path string) (infer.Batch, error) {
	frame, err := preprocess.DecodeFile(path)
	if err != nil {
		return infer.Batch{}, err
	}
	faces, err := session.Find(frame, 0)
	if err != nil {
		return infer.Batch{}, err
	}
	if len(faces) == 0 {
		return infer.Batch{}, errors.New("there is no face")
	}
	return session.Input(frame, faces[0])
}
