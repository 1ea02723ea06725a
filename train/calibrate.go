package train

import (
	"context"
	"slices"

	"facerec/modelfmt"
	"facerec/train/fit"
)

// Subject is what a model's classes are.
type Subject string

const (
	// Faces get a threshold that turns strangers away, found by leaving people out of training.
	Faces Subject = "faces"
	// Things get one that keeps 99% of the known classes' samples.
	Things Subject = "things"
)

// subject takes pictures for faces unless the model shows that they are not: that errs toward "unknown".
func (o Options) subject(model *modelfmt.Model) Subject {
	ignoresLayout := func(s modelfmt.Stage) bool { return s.Kind == "lbp" && s.Numbers["columns"]*s.Numbers["rows"] == 1 }
	switch {
	case o.Subject != "":
		return o.Subject
	case model.Detector != nil || o.Backbone != nil && o.Backbone.Embedding != nil && o.Backbone.Embedding.Impostors != nil:
		return Faces
	case model.Input.Kind == modelfmt.Table || o.Backbone != nil || slices.ContainsFunc(model.Stages, ignoresLayout):
		return Things
	}
	return Faces
}

// calibrate sets the thresholds of a model whose stages so far end at its embedding.
func calibrate(ctx context.Context, model *modelfmt.Model, p *prepared, embedded fit.Data, subject Subject, backbone *modelfmt.Model) error {
	if subject == Things {
		// Stages that saw the labels draw the training samples together, so distances are taken before them.
		data, after := p.data, len(p.front.model.Stages)
		if after < len(model.Stages) && model.Stages[after].Kind == "standardize" {
			var err error
			if data, err = data.Apply(ctx, model.Stages[after]); err != nil {
				return err
			}
			after++
		}
		model.Known = keepKnown(data)
		model.Known.After = after
		return nil
	}
	if backbone != nil && backbone.Embedding != nil && backbone.Embedding.Impostors != nil {
		// The backbone's embedding stays, so that people enrolled with it stay enrolled.
		model.Embedding, model.Known = backbone.Embedding, knownFaces(p.data, len(p.front.model.Stages), backbone.Embedding.Impostors)
		return nil
	}
	return calibrateFaces(ctx, model, p, embedded)
}
