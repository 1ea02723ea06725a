package train

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// Protocol says how data is split into training and test samples. Set one of Test, TrainPerClass and Folds.
type Protocol struct {
	// Test is a fixed test set.
	Test *Dataset
	// TrainPerClass samples of each class are drawn at random to train on, Repeats times.
	TrainPerClass, Repeats int
	// Folds is the number of stratified folds.
	Folds int
}

// Evaluation compares pipelines on the same splits.
type Evaluation struct {
	Classes []string
	// Data has every sample, a fixed test set's last.
	Data    *Dataset
	Results []Result
	// Skipped says what is wrong with each picture that was left out.
	Skipped []error
}

// Result is one pipeline's part of an evaluation.
type Result struct {
	Name, Pipeline string
	// Accuracy is the closed-set mean over the splits, from 0 to 1, and Stddev their sample deviation.
	Accuracy, Stddev float64
	Splits           []float64
	// TrainTime is the mean for a split, and SampleTime for one test sample, on all threads. Both include
	// reading pictures.
	TrainTime, SampleTime time.Duration
	// ModelBytes is the size of the last split's stages.
	ModelBytes int
	// Specs are those stages' steps, with the settings that they chose.
	Specs []string
	// Predictions has each test of each split.
	Predictions []Prediction
	// Features are the embeddings of the last split's test samples, which are the last of Predictions.
	Features fit.Matrix
}

// Prediction is the answer for one test sample. Classes index Evaluation.Classes.
type Prediction struct {
	Sample, Truth, Class int
	// Margin is how far the chosen class's score is above the true class's, in the classifier's units.
	Margin float32
}

// Evaluate fits every stage of each pipeline inside each split, and tests it on the rest.
func Evaluate(ctx context.Context, data *Dataset, pipelines []Pipeline, protocol Protocol, options Options) (*Evaluation, error) {
	classes, err := classesOf(data.Labels)
	if err != nil {
		return nil, err
	}
	e := &Evaluation{Classes: classes, Data: data}
	if protocol.Test != nil {
		if err := checkTrainedOn(classes, protocol.Test); err != nil {
			return nil, err
		}
		e.Data = data.joined(protocol.Test)
	}
	for _, pipeline := range pipelines {
		result, err := e.run(ctx, data, pipeline, protocol, options)
		if err != nil {
			return nil, err
		}
		e.Results = append(e.Results, result)
	}
	return e, nil
}

func checkTrainedOn(classes []string, test *Dataset) error {
	if i := slices.Index(classIndices(test.Labels, classes), -1); i >= 0 {
		return hint.Errorf("spell it as the training set does, or take it out", "the test set has class %q, which the training set lacks", test.Labels[i])
	}
	return nil
}

// Test measures a finished model on data that it was not trained on.
func Test(ctx context.Context, model *infer.Model, data *Dataset) (*Evaluation, error) {
	spec, started := model.Spec, time.Now()
	if err := cmp.Or(model.CanClassify(), checkTrainedOn(spec.Classes, data)); err != nil {
		return nil, err
	}
	f := &front{model: *spec}
	split := backboneStages(spec)
	f.model.Stages = spec.Stages[:split]
	err := f.measure()
	if err != nil {
		return nil, err
	}
	p := &prepared{front: f}
	if p.features, err = f.extract(ctx, data); err != nil {
		return nil, err
	}
	r := Result{Pipeline: spec.Training["pipeline"], SampleTime: time.Since(started)}
	tests := fit.Data{X: p.x, Shape: f.shape, Y: fit.Pick(classIndices(data.Labels, spec.Classes), p.usable)}
	if err := r.test(ctx, f, nil, spec.Stages[split:], tests, p.usable); err != nil {
		return nil, err
	}
	r.Accuracy, r.SampleTime = r.Splits[0], r.SampleTime/time.Duration(len(p.usable))
	return &Evaluation{spec.Classes, data, []Result{r}, p.skipped}, nil
}

func (e *Evaluation) run(ctx context.Context, training *Dataset, pipeline Pipeline, protocol Protocol, options Options) (Result, error) {
	started := time.Now()
	p, err := prepare(ctx, training, e.Data, e.Classes, pipeline, options)
	if err != nil {
		return Result{}, err
	}
	readTime := time.Since(started) / time.Duration(p.data.X.Rows+p.data.Unlabeled.Rows)
	e.Skipped = p.skipped
	splits, err := protocol.splits(p, e.Classes, len(training.Labels), options.Seed)
	if err != nil {
		return Result{}, err
	}
	r := Result{Name: pipeline.Name, Pipeline: pipeline.String()}
	task := fit.Start(ctx, pipeline.Name, len(splits))
	defer task.Done()
	for i, split := range splits {
		if err := r.addSplit(ctx, p, split, options.Seed+uint64(i)); err != nil {
			return Result{}, err
		}
		r.TrainTime += readTime * time.Duration(len(split.Train))
		task.Add(1)
	}
	r.TrainTime /= time.Duration(len(splits))
	r.SampleTime = r.SampleTime/time.Duration(len(r.Predictions)) + readTime
	if r.Accuracy = stat.Mean(r.Splits, nil); len(splits) > 1 {
		r.Stddev = stat.StdDev(r.Splits, nil)
	}
	return r, nil
}

func (r *Result) addSplit(ctx context.Context, p *prepared, split fit.Split, seed uint64) error {
	started := time.Now()
	training := p.data.Subset(split.Train)
	training.Seed = seed
	toEmbedding, embedded, err := fitSteps(ctx, p.toEmbedding, training)
	if err != nil {
		return err
	}
	toScores, _, err := fitSteps(ctx, p.toScores, embedded)
	if err != nil {
		return err
	}
	r.TrainTime += time.Since(started)
	return r.test(ctx, p.front, toEmbedding, toScores, p.data.Subset(split.Test), fit.Pick(p.usable, split.Test))
}

// test records the answers of fitted stages for samples that have passed the front.
func (r *Result) test(ctx context.Context, f *front, toEmbedding, toScores []modelfmt.Stage, tests fit.Data, samples []int) error {
	started := time.Now()
	tests.Unlabeled = fit.Matrix{}
	tests, err := tests.Apply(ctx, toEmbedding...)
	if err != nil {
		return err
	}
	r.Features = tests.X
	if tests, err = tests.Apply(ctx, toScores...); err != nil {
		return err
	}
	r.SampleTime += time.Since(started)

	right := 0
	for i, truth := range tests.Y {
		scores := tests.X.Row(i)
		class := infer.ArgMax(scores)
		r.Predictions = append(r.Predictions, Prediction{samples[i], truth, class, scores[class] - scores[truth]})
		if class == truth {
			right++
		}
	}
	r.Splits = append(r.Splits, float64(right)/float64(len(tests.Y)))

	all := modelfmt.Stage{Parts: slices.Concat(f.model.Stages, toEmbedding, toScores)}
	header, err := json.Marshal(all)
	r.ModelBytes, r.Specs = len(header)+all.Size(), nil
	for _, stage := range all.Parts {
		r.Specs = append(r.Specs, stage.Spec)
	}
	return err
}

func (protocol Protocol) splits(p *prepared, classes []string, trainingSamples int, seed uint64) ([]fit.Split, error) {
	random, n := rand.New(rand.NewPCG(seed, 0)), p.data.X.Rows
	var splits []fit.Split
	switch {
	case protocol.Test != nil:
		splits = append(splits, fit.SplitBy(n, func(row int) bool { return p.usable[row] >= trainingSamples }))
	case protocol.TrainPerClass > 0:
		for range max(1, protocol.Repeats) {
			tested := make([]bool, n)
			for class, rows := range fit.ByClass(p.data.Y, len(classes)) {
				if len(rows) < protocol.TrainPerClass {
					return nil, hint.Errorf("lower --train-per-class, or use --folds", "class %q has %d samples, too few to train on %d", classes[class], len(rows), protocol.TrainPerClass)
				}
				for _, i := range random.Perm(len(rows))[protocol.TrainPerClass:] {
					tested[rows[i]] = true
				}
			}
			splits = append(splits, fit.SplitBy(n, func(row int) bool { return tested[row] }))
		}
	case protocol.Folds >= 2 && protocol.Folds <= n:
		splits = fit.Folds(p.data.Y, len(classes), protocol.Folds, random)
	default:
		return nil, fmt.Errorf("%d samples can't be split into %d folds", n, protocol.Folds)
	}
	if splits = slices.DeleteFunc(splits, func(s fit.Split) bool { return len(s.Test) == 0 }); len(splits) == 0 {
		return nil, hint.Errorf("add samples, or train on fewer", "no sample is left to test on")
	}
	return splits, nil
}
