//go:build !edge

package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"facerec/train"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "eval",
		Category:  groupModels,
		Usage:     "measure presets or pipelines on the same splits of your data",
		ArgsUsage: "DATA",
		Description: `Every stage is fitted inside each split, and accuracy is closed-set. The default is five stratified folds.
Give --preset or --pipeline several times to compare. With -m, a finished model is tested on all of DATA.
With --door, it enrols three photos of each person who has five or more, and counts misses and strangers let in.

Examples:
   facerec eval people/ --preset face,dbnesr --train-per-class 5 --repeats 20 --report people.html
   facerec eval train.csv --test test.csv --pipeline svm --pipeline pca:32,stretch:512,svm
   facerec eval more-people/ -m faces.model --json
   facerec eval staff/ --door`,
		Flags: append(slices.Concat(trainingFlags(), doorTrialFlags()),
			&cli.IntFlag{Name: "train-per-class", Usage: "train on `N` random samples of each class, and test on the rest", DefaultText: "none"},
			&cli.IntFlag{Name: "repeats", Value: 10, Usage: "draw those `R` times"},
			&cli.IntFlag{Name: "folds", Value: 5, Usage: "cross-validate in `K` stratified folds"},
			&cli.StringFlag{Name: "test", Usage: "train on all of DATA, and test on this folder or `TABLE`", TakesFile: true},
			modelFlag(), jsonFlag(), reportFlag()),
		Action: runEval,
	})
}

func runEval(c *cli.Context) error {
	if c.Bool("door") {
		return runDoorTrial(c)
	}
	if flag := firstSet(c, "members", "min-face"); flag != "" {
		return usagef(c, "--%s goes with --door", flag)
	}
	evaluate := evaluatePipelines
	if testsModel(c) {
		evaluate = evaluateModel
	}
	evaluation, err := evaluate(c)
	if err != nil {
		return err
	}
	status := reportSkipped(evaluation.Skipped)
	if err := printEvaluation(c, evaluation.Results); err != nil {
		return err
	}
	return cmp.Or(writeEvaluationReport(c, evaluation), status)
}

// testsModel reports whether -m stands on the command line. FACEREC_MODEL alone doesn't ask for that.
func testsModel(c *cli.Context) bool {
	return slices.ContainsFunc(os.Args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return c.IsSet("model") && slices.Contains([]string{"-m", "--m", "-model", "--model"}, name)
	})
}

func evaluateModel(c *cli.Context) (*train.Evaluation, error) {
	if c.NArg() != 1 || firstSet(c, "preset", "pipeline", "backbone", "train-per-class", "folds", "test") != "" {
		return nil, usagef(c, "with -m, eval takes one folder or table, and trains nothing")
	}
	model, err := openModel(c)
	if err != nil {
		return nil, err
	}
	data, err := (&train.Dataset{Input: model.Spec.Input}).LoadLike(c.Args().First())
	if err != nil {
		return nil, err
	}
	evaluation, err := train.Test(observed(c), model, data)
	if err == nil {
		evaluation.Results[0].Name = c.String("model")
	}
	return evaluation, err
}

func evaluatePipelines(c *cli.Context) (*train.Evaluation, error) {
	protocol := train.Protocol{TrainPerClass: c.Int("train-per-class"), Repeats: c.Int("repeats"), Folds: c.Int("folds")}
	chosen := slices.DeleteFunc([]string{"train-per-class", "folds", "test"}, func(flag string) bool { return !c.IsSet(flag) })
	switch {
	case len(chosen) > 1:
		return nil, usagef(c, "--%s and --%s are two ways to split: choose one", chosen[0], chosen[1])
	case c.IsSet("repeats") && !c.IsSet("train-per-class"):
		return nil, usagef(c, "--repeats goes with --train-per-class")
	case protocol.Folds < 2 || protocol.Repeats < 1 || protocol.Repeats > 1000 || c.IsSet("train-per-class") && protocol.TrainPerClass < 1:
		return nil, usagef(c, "eval needs at least 2 folds, 1 to 1000 repeats, and at least 1 training sample a class")
	}
	job, err := readTrainingJob(c)
	if err != nil {
		return nil, err
	}
	if c.IsSet("test") {
		if protocol.Test, err = job.data.LoadLike(c.String("test")); err != nil {
			return nil, err
		}
	}
	return train.Evaluate(observed(c), job.data, job.pipelines, protocol, job.options)
}

func printEvaluation(c *cli.Context, results []train.Result) error {
	if c.Bool("json") {
		type row struct {
			Name          string    `json:"name"`
			Pipeline      string    `json:"pipeline"`
			Accuracy      float64   `json:"accuracy"`
			Stddev        float64   `json:"stddev"`
			Splits        []float64 `json:"splits"`
			TrainSeconds  float64   `json:"train_seconds"`
			SampleSeconds float64   `json:"sample_seconds"`
			ModelBytes    int       `json:"model_bytes"`
		}
		var rows []row
		for _, r := range results {
			rows = append(rows, row{r.Name, r.Pipeline, r.Accuracy, r.Stddev, r.Splits, r.TrainTime.Seconds(), r.SampleTime.Seconds(), r.ModelBytes})
		}
		return printJSON(struct {
			row
			Results []row `json:"results"`
		}{rows[0], rows})
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "PIPELINE\tACCURACY\tSPLITS\tTRAINING\tA SAMPLE\tSIZE")
	for _, r := range results {
		fmt.Fprintf(out, "%s\t%.2f%% ± %.2f\t%d\t%.2f s\t%.3f ms\t%s\n", printable(r.Name), 100*r.Accuracy, 100*r.Stddev,
			len(r.Splits), r.TrainTime.Seconds(), 1000*r.SampleTime.Seconds(), byteSize(r.ModelBytes))
	}
	return out.Flush()
}
