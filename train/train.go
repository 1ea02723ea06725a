// Package train fits a pipeline's stages to labelled pictures or table rows, and evaluates pipelines.
// Its subpackages hold the families of methods. Observe a context with package fit to follow progress.
package train

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// Options are the settings of training beyond its pipeline.
type Options struct {
	// Seed decides every random choice. The same data and seed give the same model.
	Seed uint64
	// Backbone is an imported model on whose features, or aligned faces, the pipeline stands.
	Backbone *modelfmt.Model
	// Unlabeled are picture files without a class, for methods that pretrain.
	Unlabeled []string
	// Subject decides how the threshold for "unknown" is set. Where it is empty, the preset or the data decides.
	Subject Subject
}

// Trained is a model, with what its training found.
type Trained struct {
	Model *modelfmt.Model
	// Skipped says what is wrong with each picture that was left out.
	Skipped []error
}

// prepared is data that has passed the front, with the steps that remain to be fitted.
type prepared struct {
	*features
	front                 *front
	paths                 []string
	data                  fit.Data
	toEmbedding, toScores []step
}

// prepare lets training alone shape the front, and pushes all, which starts with training, through it.
func prepare(ctx context.Context, training, all *Dataset, classes []string, pipeline Pipeline, options Options) (*prepared, error) {
	for _, note := range all.Notes {
		fit.Notef(ctx, "%s", note)
	}
	f, err := newFront(ctx, training, pipeline, options.Backbone)
	if err != nil {
		return nil, err
	}
	p := &prepared{front: f, paths: all.Paths, toEmbedding: pipeline.steps[f.steps:pipeline.embeddingSteps()], toScores: pipeline.steps[pipeline.embeddingSteps():]}
	if p.features, err = f.extract(ctx, all); err != nil {
		return nil, err
	}
	p.data = fit.Data{X: p.x, Shape: f.shape, Y: fit.Pick(classIndices(all.Labels, classes), p.usable), Classes: len(classes), Seed: options.Seed}
	for class, rows := range fit.ByClass(p.data.Y, len(classes)) {
		if len(rows) == 0 || p.usable[rows[0]] >= len(training.Labels) {
			return nil, hint.Errorf("add pictures to it, or remove the folder", "class %q has no usable picture (%w)", classes[class], p.skipped[0])
		}
	}
	if len(options.Unlabeled) > 0 {
		if training.Input.Kind != modelfmt.Picture {
			return nil, hint.Errorf("leave --unlabeled out", "unlabelled pictures can't join a table")
		}
		if !slices.ContainsFunc(pipeline.steps, func(s step) bool { return methods[s.name].Pretrains }) {
			fit.Notef(ctx, "%s learns nothing from unlabelled pictures; the dbnesr preset and the steps dbn, rbm and autoencoder do", pipeline.Name)
			return p, nil
		}
		extra, err := f.extract(ctx, &Dataset{Input: training.Input, Paths: options.Unlabeled})
		if err != nil {
			return nil, err
		}
		p.data.Unlabeled, p.skipped = extra.x, append(p.skipped, extra.skipped...)
	}
	return p, nil
}

// Train fits a pipeline to all of the data, and calibrates the model's thresholds.
func Train(ctx context.Context, data *Dataset, pipeline Pipeline, options Options) (*Trained, error) {
	classes, err := classesOf(data.Labels)
	if err != nil {
		return nil, err
	}
	p, err := prepare(ctx, data, data, classes, pipeline, options)
	if err != nil {
		return nil, err
	}
	toEmbedding, embedded, err := fitSteps(ctx, p.toEmbedding, p.data)
	if err != nil {
		return nil, err
	}
	toScores, _, err := fitSteps(ctx, p.toScores, embedded)
	if err != nil {
		return nil, err
	}
	model := p.front.model
	model.Stages, model.Classes = slices.Concat(model.Stages, toEmbedding), classes
	if model.Embedding, err = identified(model); err != nil {
		return nil, err
	}
	subject, err := chooseSubject(ctx, &model, p, cmp.Or(options.Subject, pipeline.subject), options.Backbone)
	if err != nil {
		return nil, err
	}
	model.Training = map[string]string{
		"pipeline": pipeline.String(), "seed": fmt.Sprint(options.Seed), "samples": fmt.Sprint(p.data.X.Rows), "subject": string(subject),
	}
	if pipeline.Name != pipeline.String() {
		model.Training["preset"] = pipeline.Name
	}
	if err := calibrate(ctx, &model, p, embedded, subject, options.Backbone); err != nil {
		return nil, fmt.Errorf("calibrating the threshold: %w", err)
	}
	model.Stages = append(model.Stages, toScores...)
	if err := model.Validate(); err != nil {
		return nil, err
	}
	if _, err := infer.New(&model); err != nil {
		return nil, err
	}
	return &Trained{&model, p.skipped}, nil
}

// identified marks a model's output as its embedding, named by a hash of all that decides it.
func identified(model modelfmt.Model) (*modelfmt.Embedding, error) {
	embedding := &modelfmt.Embedding{After: len(model.Stages)}
	data, err := modelfmt.Encode(&modelfmt.Model{Input: model.Input, Stages: append(slices.Clone(model.Stages), modelfmt.Stage{Kind: "unit"})})
	sum := sha256.Sum256(data)
	embedding.ID = hex.EncodeToString(sum[:16])
	return embedding, err
}
