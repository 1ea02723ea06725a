package importer

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/modelfmt"
	"facerec/train/fit"
	"facerec/train/onnx"
)

// Scaling turns a pixel x, from 0 to 255, into (x - Mean) / Deviation. Each lists red, green and blue.
type Scaling struct {
	Name            string
	Mean, Deviation [3]float32
}

var (
	raw       = Scaling{"raw", [3]float32{}, [3]float32{1, 1, 1}}
	unit      = Scaling{"unit", [3]float32{}, [3]float32{255, 255, 255}}
	symmetric = Scaling{"symmetric", [3]float32{127.5, 127.5, 127.5}, [3]float32{127.5, 127.5, 127.5}}
	imagenet  = Scaling{"imagenet", [3]float32{123.675, 116.28, 103.53}, [3]float32{58.395, 57.12, 57.375}}
)

// scalings are those that Build chooses among.
var scalings = []Scaling{raw, unit, symmetric, imagenet}

// ScalingNamed returns the scaling raw, unit, symmetric or imagenet, or else nil.
func ScalingNamed(name string) *Scaling {
	for _, s := range scalings {
		if s.Name == name {
			return &s
		}
	}
	return nil
}

const (
	// leastSeparation is the d' below which a network is no face recogniser. Random weights
	// stay under 2 on the samples, and MobileFaceNet passes 6.
	leastSeparation = 3.2
	leastEmbedding  = 16
	mostEmbedding   = 1 << 13
)

// trial is a network under one scaling, with what it made of the sample faces.
type trial struct {
	Scaling
	embeddings [][]float32
	separation float64
}

// subject is the embedder or the feature network, with the sample faces cropped for it.
type subject struct {
	source *Source
	layer  string
	stage  *modelfmt.Stage // takes raw pixels
	crops  [][]float32
	people []string
}

func (b *builder) prepare(source *Source, layer string, side int) (*subject, error) {
	stage, err := source.Compile(onnx.Options{BGR: b.BGR, Width: cmp.Or(b.Width, side), Height: cmp.Or(b.Height, side), Outputs: []string{layer}})
	if err != nil {
		return nil, err
	}
	in := inputOf(stage)
	if b.Width > 0 && (in.Width != b.Width || in.Height != b.Height) {
		return nil, hint.Errorf("leave out --size", "it takes pictures of %dx%d alone", in.Width, in.Height)
	}
	if in.Width*in.Height > 1<<20 {
		return nil, hint.Errorf("export it for a smaller input", "it takes pictures of %dx%d, over the limit of 1024x1024", in.Width, in.Height)
	}
	b.model.Input = in
	s := &subject{source: source, layer: layer, stage: stage}
	if b.Detector == nil {
		s.crops, s.people = b.aligned(in), b.people
		return s, nil
	}
	s.crops, s.people, err = b.crops(b.model)
	return s, err
}

func (b *builder) addEmbedder() error {
	if isDetector(b.Embedder.Graph) {
		return hint.Errorf(checkRoles, "it is a face detector")
	}
	s, err := b.prepare(b.Embedder, cmp.Or(b.Layer, b.Embedder.Outputs()[0]), faceSide)
	if err != nil {
		return err
	}
	answers, err := onnx.Answers(s.stage, s.crops[:1])
	if err != nil {
		return err
	}
	if n := len(answers[0][0]); n < leastEmbedding || n > mostEmbedding {
		return hint.Errorf(checkRoles, "it gives %d values, where an embedding has %d to %d", n, leastEmbedding, mostEmbedding)
	}
	best, err := b.bestScaling(s)
	if err != nil {
		return err
	}
	if best.separation < leastSeparation {
		return hint.Errorf("check that it is a trained face recogniser, and state its input with --scaling, or --mean and --std; any other network can be imported with --features",
			"it cannot tell the sample faces apart: their separation is %.1f with %s scaling, and must reach %.1f", best.separation, best.Name, leastSeparation)
	}
	if err := b.keep(s, best.Scaling, "embedder"); err != nil {
		return err
	}
	b.model.Embedding.Impostors = fitImpostors(best.embeddings, s.people)
	if b.Detector == nil {
		if err := b.allowForLooseCrops(); err != nil {
			return err
		}
	}
	b.model.Training["separation"] = fmt.Sprintf("%.1f on %d sample faces", best.separation, len(s.crops))
	fit.Notef(b.ctx, "%s separates %d sample faces by %.1f deviations, with %s scaling", s.source.Name, len(s.crops), best.separation, best.Name)
	return nil
}

// allowForLooseCrops calibrates on the unaligned samples too, and keeps the stricter result. A model
// without a detector may be given such crops, and in them strangers look far more alike.
func (b *builder) allowForLooseCrops() error {
	crops, people, err := b.crops(b.model)
	if err != nil {
		return err
	}
	embeddings, err := embed(&b.model.Stages[0], crops)
	if err != nil {
		return err
	}
	tail := func(i *modelfmt.Impostors) float64 { return i.Mean + 4*i.Deviation }
	if loose := fitImpostors(embeddings, people); tail(loose) > tail(b.model.Embedding.Impostors) {
		b.model.Embedding.Impostors = loose
	}
	return nil
}

func embed(stage *modelfmt.Stage, crops [][]float32) ([][]float32, error) {
	answers, err := onnx.Answers(stage, crops)
	if err != nil {
		return nil, err
	}
	embeddings := make([][]float32, len(answers))
	for i, answer := range answers {
		embeddings[i] = answer[0]
		infer.Normalize(embeddings[i])
	}
	return embeddings, nil
}

func (b *builder) addFeatures() error {
	layer, cut := b.Layer, false
	if layer == "" {
		if layer, cut = b.Features.Features(); cut {
			fit.Notef(b.ctx, "%s is cut before its classifier, at %q; --layer chooses another place", b.Features.Name, layer)
		}
	}
	s, err := b.prepare(b.Features, layer, 224)
	if err != nil {
		return err
	}
	if b.Scaling != nil {
		return b.keep(s, *b.Scaling, "features")
	}
	// Faces say nothing about a network for digits or objects, so it gets the custom of its kind.
	scaling := unit
	switch in := b.model.Input; {
	case s.stage.Tensors["scale"].Floats()[0] < 0.1: // the graph divides its input itself
		scaling = raw
	case !cut && b.Layer == "":
		best, err := b.bestScaling(s)
		if err != nil {
			return err
		}
		if best.separation >= leastSeparation {
			scaling = best.Scaling
			break
		}
		fallthrough
	default:
		if in.Channels == 3 && in.Width >= 200 {
			scaling = imagenet
		}
	}
	fit.Notef(b.ctx, "%s gets %s scaling; if it was trained with another, give --scaling, or --mean and --std", s.source.Name, scaling.Name)
	return b.keep(s, scaling, "features")
}

func (b *builder) scaled(s *subject, scaling Scaling) *modelfmt.Stage {
	if s.stage.Words["order"] == "bgr" {
		slices.Reverse(scaling.Mean[:])
		slices.Reverse(scaling.Deviation[:])
	}
	return onnx.Scaled(s.stage, scaling.Mean, scaling.Deviation)
}

// bestScaling returns the trial that separates the sample faces best.
func (b *builder) bestScaling(s *subject) (best trial, err error) {
	candidates := scalings
	if b.Scaling != nil {
		candidates = []Scaling{*b.Scaling}
	}
	task := fit.Start(b.ctx, "calibrating", len(candidates))
	defer task.Done()
	for i, scaling := range candidates {
		embeddings, err := embed(b.scaled(s, scaling), s.crops)
		if err := cmp.Or(err, b.ctx.Err()); err != nil {
			return best, err
		}
		if t := (trial{scaling, embeddings, separation(embeddings, s.people)}); i == 0 || t.separation > best.separation {
			best = t
		}
		task.Add(1)
	}
	return best, nil
}

// keep makes the network the model's stage, and its output the embedding.
func (b *builder) keep(s *subject, scaling Scaling, role string) error {
	in := b.model.Input
	stage, err := onnx.Compact(b.scaled(s, scaling), varied(s.crops, in.Channels, 16))
	if err != nil {
		return err
	}
	stage.Spec = role
	// The identity leaves out the compiler, the rounding of weights, the detector's own weights and the
	// liveness network, so that none of them strands a gallery.
	order := cmp.Or(stage.Words["order"], "rgb")
	identity := sha256.Sum256(fmt.Appendf(nil, "%x %q %dx%d %s %v %v aligned=%t",
		s.source.Hash, s.layer, in.Width, in.Height, order, scaling.Mean, scaling.Deviation, b.Detector != nil))
	b.model.Stages = []modelfmt.Stage{*stage}
	b.model.Embedding = &modelfmt.Embedding{After: 1, ID: hex.EncodeToString(identity[:])}
	b.model.Training["scaling"] = fmt.Sprintf("%s: %s, less %v, over %v", scaling.Name, order, scaling.Mean, scaling.Deviation)
	return nil
}
