//go:build !edge

package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"facerec/internal/hint"
	"facerec/modelfmt"
	"facerec/train"
	"facerec/train/fit"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "train",
		Category:  groupModels,
		Usage:     "train a model on labelled pictures or a table",
		ArgsUsage: "DATA -o MODEL",
		Description: `DATA is a folder with a subfolder for each class, or a table (CSV, TSV, space separated or LIBSVM,
gzipped or not) whose first column is the class. The default preset is face for pictures, and sda otherwise.

Examples:
   facerec train people/ -o faces.model
   facerec train materials/ --preset texture -o textures.model
   facerec train digits.csv --label digit --pipeline pca:64,pca:32,stretch:512,svm -o digits.model`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the model to `FILE`", TakesFile: true},
			&cli.StringFlag{Name: "subject", Usage: "set the threshold for `faces` (turn strangers away) or things (keep 99% of known samples)", DefaultText: "by the pipeline"},
		}, trainingFlags(), saveFlags()),
		Action: runTrain,
	})
}

// trainingFlags are shared by train and eval.
func trainingFlags() []cli.Flag {
	return []cli.Flag{
		&cli.GenericFlag{Name: "preset", Value: new(repeated), Usage: "a named pipeline: `NAME` is face, texture, sda, dbnesr, mcdfc or another from facerec methods"},
		&cli.GenericFlag{Name: "pipeline", Value: new(repeated), Usage: "the `STEPS`, such as pca:64,stretch:512,svm"},
		&cli.StringFlag{Name: "label", Usage: "the table's `COLUMN` of classes, by name or by number from 1", DefaultText: "the first"},
		&cli.StringFlag{Name: "backbone", Usage: "stand on the features or the aligned faces of an imported `MODEL`", TakesFile: true},
		&cli.StringFlag{Name: "unlabeled", Usage: "pretrain on the pictures in `DIR` too", TakesFile: true},
		&cli.Uint64Flag{Name: "seed", Value: 1, Usage: "the same data and seed `N` give the same model"},
	}
}

// trainingJob is what the training flags and DATA ask for.
type trainingJob struct {
	data      *train.Dataset
	pipelines []train.Pipeline
	options   train.Options
}

func readTrainingJob(c *cli.Context) (*trainingJob, error) {
	if c.NArg() != 1 {
		return nil, usagef(c, "%s takes one folder or table", c.Command.Name)
	}
	job := &trainingJob{options: train.Options{Seed: c.Uint64("seed")}}
	var custom []train.Pipeline
	for _, spec := range *c.Generic("pipeline").(*repeated) {
		pipeline, err := train.ParsePipeline(spec)
		if err != nil {
			return nil, usageError{err}
		}
		custom = append(custom, pipeline)
	}
	var err error
	if job.data, err = train.Load(c.Args().First(), c.String("label")); err != nil {
		return nil, err
	}
	kind := job.data.Input.Kind
	if c.IsSet("label") && kind != modelfmt.Table {
		return nil, usagef(c, "--label names a table's column, and a folder's classes are its subfolders")
	}
	if path := c.String("backbone"); path != "" {
		backbone, err := openModelAt(path)
		if err != nil {
			return nil, err
		}
		if job.options.Backbone = backbone.Spec; len(backbone.Spec.Stages) > 0 {
			kind = modelfmt.Table
		}
	}
	if folder := c.String("unlabeled"); folder != "" {
		if job.options.Unlabeled, err = train.PicturesIn(folder); err != nil {
			return nil, err
		}
	}
	names := strings.FieldsFunc(c.Generic("preset").(*repeated).String(), func(r rune) bool { return r == ',' || r == ' ' })
	if len(names)+len(custom) == 0 {
		names = []string{map[modelfmt.InputKind]string{modelfmt.Picture: "face", modelfmt.Table: "sda"}[kind]}
	}
	for _, name := range names {
		pipeline, err := train.PresetPipeline(name, kind)
		if err != nil {
			return nil, usageError{err}
		}
		job.pipelines = append(job.pipelines, pipeline)
	}
	job.pipelines = append(job.pipelines, custom...)
	return job, nil
}

func runTrain(c *cli.Context) error {
	started, output, subject := time.Now(), c.String("output"), train.Subject(c.String("subject"))
	if output == "" {
		return usagef(c, "train needs -o MODEL")
	}
	if !slices.Contains([]train.Subject{"", train.Faces, train.Things}, subject) {
		return usagef(c, "--subject is faces or things")
	}
	job, err := readTrainingJob(c)
	if err != nil {
		return err
	}
	if len(job.pipelines) > 1 {
		return usageError{hint.Errorf("`facerec eval` compares several", "train takes one preset or pipeline")}
	}
	if err := checkWritable(c, output); err != nil {
		return err
	}
	job.options.Subject = subject
	trained, err := train.Train(observed(c), job.data, job.pipelines[0], job.options)
	if err != nil {
		return err
	}
	status := reportSkipped(trained.Skipped)
	if err := saveModel(c, output, trained.Model); err != nil {
		return err
	}
	notef("wrote %s: %d classes from %s samples, in %.1f s", output, len(trained.Model.Classes), trained.Model.Training["samples"], time.Since(started).Seconds())
	return status
}

// reportSkipped returns exitFailed if any picture was left out.
func reportSkipped(faults []error) error {
	for _, fault := range faults {
		warn(hint.Errorf(cmp.Or(hint.Of(fault), "replace or remove the file"), "left out %w", fault))
	}
	if len(faults) > 0 {
		return exitFailed
	}
	return nil
}

func observed(c *cli.Context) context.Context { return fit.Observe(c.Context, new(trainingObserver)) }

// trainingObserver shows progress, and each note once however many folds repeat it.
type trainingObserver struct{ said sync.Map }

func (*trainingObserver) Start(name string, total int) fit.Task { return startProgress(name, total) }

func (o *trainingObserver) Note(text string) {
	if _, before := o.said.LoadOrStore(text, true); !before {
		notef("note: %s", text)
	}
}
