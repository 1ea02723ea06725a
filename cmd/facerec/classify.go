package main

import (
	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/modelfmt"
	"facerec/preprocess"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "classify",
		Category:  groupPeople,
		Usage:     "label pictures or table rows with the classes that a model was trained on",
		ArgsUsage: "[INPUT...]",
		Description: `INPUT is a file, a folder, or - for stdin, which is the default and may carry any number of pictures.
Each result is a line of SOURCE, LABEL and SCORE. What resembles no class is "unknown".

Examples:
   facerec classify -m faces.model visitor.jpg more/
   cat *.png | facerec classify -m textures.model --json
   facerec classify -m letters.model rows.csv`,
		Flags:  []cli.Flag{modelFlag(), minFaceFlag(), closedSetFlag(), jsonFlag()},
		Action: runClassify,
	})
}

func closedSetFlag() cli.Flag {
	return &cli.BoolFlag{Name: "closed-set", Usage: `always name the nearest, and never say "unknown"`, DisableDefaultText: true}
}

func runClassify(c *cli.Context) error {
	model, err := openModel(c)
	if err != nil {
		return err
	}
	if err := model.CanClassify(); err != nil {
		return err
	}
	closedSet := c.Bool("closed-set")
	answerFor := func(p infer.Prediction) answer {
		return answer{Label: model.Label(p, closedSet), Score: score(p.Score)}
	}
	if model.Spec.Input.Kind == modelfmt.Table {
		return reportRows(c, model, func() func([]float32, []result) error {
			session := model.NewSession()
			return func(values []float32, results []result) error {
				predictions, err := session.ClassifyRows(values)
				for i, p := range predictions {
					if results[i].answer = answerFor(p); p.Err() != nil {
						results[i] = failure("", p.Err())
					}
				}
				return err
			}
		})
	}
	return reportPictures(c, model, nil, func(session *infer.Session, frame *preprocess.Frame, face infer.Face) (answer, error) {
		p, err := session.Classify(frame, face)
		if err != nil {
			return answer{}, err
		}
		return answerFor(p), nil
	})
}
