//go:build !edge

package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/internal/atomicfile"
	"facerec/internal/roster"
	"facerec/preprocess"
	"facerec/train"
	"facerec/train/report"
)

func reportFlag() cli.Flag {
	return &cli.StringFlag{Name: "report", Usage: "also write a web page with charts and pictures to `FILE.html`", TakesFile: true, Action: checkReportPath}
}

// checkReportPath runs before the work, and keeps `--report data.csv` from replacing the data.
func checkReportPath(c *cli.Context, path string) error {
	if !slices.Contains([]string{".html", ".htm"}, strings.ToLower(filepath.Ext(path))) {
		return usagef(c, "--report takes a name that ends in .html, not %q", path)
	}
	if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
		return usagef(c, "--report: there is no folder %s", filepath.Dir(path))
	}
	return nil
}

// writeReport makes a page if --report asks for one. Its owner alone may read it, as it may show faces.
func writeReport(c *cli.Context, page func() *report.Page) error {
	if !c.IsSet("report") {
		return nil
	}
	if err := atomicfile.Write(c.String("report"), 0o600, page().Write); err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	notef("wrote %s", c.String("report"))
	return nil
}

func writeEvaluationReport(c *cli.Context, evaluation *train.Evaluation) error {
	return writeReport(c, func() *report.Page { return report.Evaluation(observed(c), c.Args().First(), evaluation) })
}

// reportRates are the stranger rates that a door trial must add for its report.
func reportRates(c *cli.Context) []float64 {
	if !c.IsSet("report") {
		return nil
	}
	return report.DoorRates()
}

func writeDoorReport(c *cli.Context, trial roster.TrialResult, inUse roster.Tally) error {
	return writeReport(c, func() *report.Page { return report.Door(c.Args().First(), trial, inUse) })
}

func modelReportFlags() []cli.Flag {
	return []cli.Flag{reportFlag(), &cli.StringFlag{Name: "sample", Usage: "show this `PICTURE` in the report", DefaultText: "a face", TakesFile: true}}
}

func writeModelReport(c *cli.Context, model *infer.Model) (err error) {
	var sample *preprocess.Frame
	if path := c.String("sample"); path != "" {
		if !c.IsSet("report") {
			return usagef(c, "--sample goes with --report")
		}
		if sample, err = preprocess.DecodeFile(path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	configured, _ := modelPath(c) // An argument stands in where there is none.
	return writeReport(c, func() *report.Page { return report.Model(cmp.Or(c.Args().First(), configured), model, sample) })
}
