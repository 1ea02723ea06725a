package train

import (
	"cmp"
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

// chooseSubject takes pictures for faces unless something shows that they are not, which errs toward
// "unknown". A model of cropped faces also gets the means to refuse other pictures.
func chooseSubject(ctx context.Context, model *modelfmt.Model, p *prepared, asked Subject, backbone *modelfmt.Model) (subject Subject, err error) {
	ignoresLayout := func(s modelfmt.Stage) bool { return s.Kind == "lbp" && s.Numbers["columns"]*s.Numbers["rows"] == 1 }
	switch {
	case model.Detector != nil || isCalibrated(backbone):
		return cmp.Or(asked, Faces), nil
	case model.Input.Kind == modelfmt.Table || backbone != nil || asked == Things || asked == "" && slices.ContainsFunc(model.Stages, ignoresLayout):
		return cmp.Or(asked, Things), nil
	}
	if model.Embedding.Typical, err = commonLayout(ctx, model.Input, fit.Pick(p.paths, p.usable), p.data.Y); err != nil || model.Embedding.Typical != nil {
		return Faces, err
	}
	if asked == Faces {
		fit.Notef(ctx, "these pictures don't look like cropped faces; for whole photos use `facerec pull`, and for textures --preset texture")
		return Faces, nil
	}
	fit.Notef(ctx, "these pictures don't look like cropped faces, so the threshold keeps 99%% of known samples; --subject faces turns strangers away")
	return Things, nil
}

func isCalibrated(backbone *modelfmt.Model) bool {
	return backbone != nil && backbone.Embedding != nil && backbone.Embedding.Impostors != nil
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
		model.Known = keepKnown(ctx, data)
		model.Known.After = after
		return nil
	}
	if isCalibrated(backbone) {
		// The backbone's embedding stays, so that people enrolled with it stay enrolled.
		model.Embedding, model.Known = backbone.Embedding, knownFaces(p.data, len(p.front.model.Stages), backbone.Embedding.Impostors)
		return nil
	}
	// A pipeline that the user spelled out stays as small as they made it.
	preset, hasFaces := model.Training["preset"], model.Embedding.Typical != nil || model.Detector != nil && len(backbone.Stages) == 0
	if preset == "" || preset == "face" || !hasFaces {
		return calibrateFaces(ctx, model, p, embedded)
	}
	if err := calibrateFaces(fit.Observe(ctx, nil), model, p, embedded); err != nil {
		return err
	}
	return borrowJudge(ctx, model, p)
}
