package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/modelfmt"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "inspect",
		Category:  groupModels,
		Usage:     "check a model, and show its stages, classes and thresholds",
		ArgsUsage: "[MODEL]",
		Description: `Examples:
   facerec inspect faces.model
   facerec inspect faces.model --report faces.html --sample ada.jpg
   facerec inspect --json`,
		Flags:  append(modelReportFlags(), modelFlag(), jsonFlag()),
		Action: runInspect,
	})
}

type stageSummary struct {
	Spec   string `json:"spec"`
	Kind   string `json:"kind"`
	Output string `json:"output,omitempty"`
	Bytes  int    `json:"bytes"`
}

type modelSummary struct {
	Format    int               `json:"format"`
	Input     modelfmt.Input    `json:"input"`
	Detector  *stageSummary     `json:"detector,omitempty"`
	Liveness  *stageSummary     `json:"liveness,omitempty"`
	Stages    []stageSummary    `json:"stages"`
	Embedding *embeddingSummary `json:"embedding,omitempty"`
	Classes   []string          `json:"classes"`
	Threshold float64           `json:"threshold,omitempty"`
	Training  map[string]string `json:"training"`
}

type embeddingSummary struct {
	After     int                 `json:"after"`
	Length    int                 `json:"length"`
	ID        string              `json:"id"`
	Impostors *modelfmt.Impostors `json:"impostors,omitempty"`
}

// inspectedModel opens the MODEL argument, or else the configured model.
func inspectedModel(c *cli.Context) (*infer.Model, error) {
	switch c.NArg() {
	case 0:
		return openModel(c)
	case 1:
		return openModelAt(c.Args().First())
	}
	return nil, usagef(c, "inspect takes one model")
}

func runInspect(c *cli.Context) error {
	model, err := inspectedModel(c)
	if err != nil {
		return err
	}
	summary, err := summarizeModel(model)
	if err != nil {
		return err
	}
	if err := writeModelReport(c, model); err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(summary)
	}
	return printModel(model, summary)
}

func summarizeStage(stage *modelfmt.Stage) *stageSummary {
	if stage == nil {
		return nil
	}
	return &stageSummary{Spec: cmp.Or(stage.Spec, stage.Kind), Kind: stage.Kind, Bytes: stage.Size()}
}

func summarizeModel(model *infer.Model) (*modelSummary, error) {
	spec := model.Spec
	summary := &modelSummary{
		Format: modelfmt.Version, Input: spec.Input, Detector: summarizeStage(spec.Detector), Liveness: summarizeStage(spec.Liveness),
		Classes: spec.Classes, Training: spec.Training,
	}
	shape := infer.InputShape(spec.Input, 256, 256)
	for i := range spec.Stages {
		chain, err := infer.NewChain(spec.Stages[i : i+1])
		if err == nil {
			shape, err = chain.OutputShape(shape)
		}
		if err != nil {
			return nil, err
		}
		stage := summarizeStage(&spec.Stages[i])
		if stage.Output = shape.String(); spec.Input.MaxPixels > 0 && !shape.IsVector() {
			stage.Output = "picture"
		}
		summary.Stages = append(summary.Stages, *stage)
	}
	if e := spec.Embedding; e != nil {
		summary.Embedding = &embeddingSummary{e.After, model.EmbeddingLen(), e.ID, e.Impostors}
	}
	if spec.Known != nil {
		summary.Threshold = spec.Known.Threshold
	}
	return summary, nil
}

func printModel(model *infer.Model, m *modelSummary) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	line := func(title, format string, args ...any) {
		fmt.Fprintf(out, "%s\t%s\n", printable(title), printable(fmt.Sprintf(format, args...)))
	}
	line("format", "%d", m.Format)
	line("input", "%s", describeInput(m.Input))
	if m.Detector != nil {
		line("detector", "%s (%s)", m.Detector.Spec, byteSize(m.Detector.Bytes))
	}
	if m.Liveness != nil {
		line("liveness", "%s (%s)", m.Liveness.Spec, byteSize(m.Liveness.Bytes))
	}
	for i, stage := range m.Stages {
		size := ""
		if stage.Bytes > 0 {
			size = " (" + stage.Kind + ", " + byteSize(stage.Bytes) + ")"
		}
		line(fmt.Sprint("stage ", i+1), "%s -> %s%s", stage.Spec, stage.Output, size)
	}
	if e := m.Embedding; e != nil {
		line("embedding", "%d values after stage %d, id %s", e.Length, e.After, e.ID)
	}
	if model.CanIdentify() == nil {
		line("identify", "names from a cosine of %.3f with 10 people, and %.3f with 1,000", model.Threshold(10, 0), model.Threshold(1000, 0))
	}
	if n := len(m.Classes); n > 0 {
		shown := slices.Clone(m.Classes[:min(n, 40)])
		if n > len(shown) {
			shown = append(shown, "...")
		}
		line("classes", "%d: %s", n, strings.Join(shown, ", "))
		line("classify", "names from a score of %.3f", m.Threshold)
	}
	for _, key := range slices.Sorted(maps.Keys(m.Training)) {
		line(key, "%s", m.Training[key])
	}
	return out.Flush()
}

func describeInput(in modelfmt.Input) string {
	colour := map[int]string{1: "grey", 3: "colour"}[in.Channels]
	switch {
	case in.Kind == modelfmt.Table:
		return fmt.Sprintf("table rows of %d values", in.Channels)
	case in.Width == 0:
		return colour + " pictures of any size"
	}
	return fmt.Sprintf("%s pictures, resampled to %dx%d", colour, in.Width, in.Height)
}

func byteSize(n int) string {
	if n < 1e6 {
		return fmt.Sprintf("%.1f kB", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(n)/1e6)
}
