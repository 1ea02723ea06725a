package main

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/internal/roster"
	"facerec/modelfmt"
	"facerec/preprocess"
	"facerec/store"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "embed",
		Category:  groupPeople,
		Usage:     "print the embedding of each face, picture or table row",
		ArgsUsage: "[INPUT...]",
		Description: `Each line has SOURCE, LABEL, SCORE and the embedding, whose values are separated by spaces.
Embeddings have unit length, so the dot product of two is their cosine. The label is identify's if the
gallery has people of this model, or else classify's if the model has classes, or else "unknown".

Examples:
   facerec embed ada.jpg
   facerec embed photos/ --json > embeddings.jsonl
   facerec embed -m letters.model rows.csv | cut -f4`,
		Flags:  append(galleryFlags(), modelFlag(), strangerRateFlag(), minFaceFlag(), closedSetFlag(), jsonFlag()),
		Action: runEmbed,
	})
}

func runEmbed(c *cli.Context) error {
	model, err := openModel(c)
	if err != nil {
		return err
	}
	if err := model.CanEmbed(); err != nil {
		return err
	}
	if model.Spec.Input.Kind == modelfmt.Table {
		return embedRows(c, model)
	}
	people, err := namesFor(c, model)
	if err != nil {
		return err
	}
	policy, hasClasses := policy(c), model.CanClassify() == nil
	return reportPictures(c, model, nil, func(session *infer.Session, frame *preprocess.Frame, face infer.Face) (answer, error) {
		embedding, err := session.Embed(frame, face)
		a := answer{Label: infer.Unknown, Embedding: slices.Clone(embedding)}
		switch {
		case err != nil:
		case people != nil:
			var m roster.Match
			m, err = people.Match(embedding, policy)
			a.Label, a.Score = m.Label, score(m.Score)
		case hasClasses:
			var p infer.Prediction
			p, err = session.Classify(frame, face)
			a.Label, a.Score = model.Label(p, policy.ClosedSet), score(p.Score)
		}
		return a, err
	})
}

// namesFor returns the gallery if it has people whom the model can name, or else nil.
func namesFor(c *cli.Context, model *infer.Model) (named *roster.Roster, err error) {
	if model.CanIdentify() == nil {
		var people *roster.Roster
		if people, err = openRoster(c, model); err == nil {
			err = people.View(func(v roster.View) error {
				if v.Len() > 0 {
					named = people
				}
				return nil
			})
		}
	}
	// Embeddings need no gallery, so the default one can't stand in their way.
	if c.String("gallery") == "" || errors.Is(err, store.ErrOtherModel) {
		err = nil
	}
	return named, err
}

func embedRows(c *cli.Context, model *infer.Model) error {
	columns, closedSet, hasClasses := model.Spec.Input.Channels, c.Bool("closed-set"), model.CanClassify() == nil
	return reportRows(c, model, func() func([]float32, []result) error {
		session := model.NewSession()
		return func(values []float32, results []result) error {
			for i := range results {
				embedding, err := session.EmbedRow(values[i*columns:][:columns])
				if results[i].answer = (answer{Label: infer.Unknown, Embedding: slices.Clone(embedding)}); err != nil {
					results[i] = failure("", err)
				}
			}
			if !hasClasses {
				return nil
			}
			predictions, err := session.ClassifyRows(values)
			for i, p := range predictions {
				if results[i].err == nil && p.Err() == nil {
					results[i].Label, results[i].Score = model.Label(p, closedSet), score(p.Score)
				}
			}
			return err
		}
	})
}
