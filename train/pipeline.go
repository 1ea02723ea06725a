package train

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"strings"

	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// Pipeline is a parsed pipeline string, such as "pca:64,stretch:512,svm".
type Pipeline struct {
	// Name is the preset's, or else the string itself.
	Name  string
	steps []step
	// embedAfter is the number of steps before the word "embed", or -1 without it.
	embedAfter int
	subject    Subject
}

type step struct {
	name, text string
	role       fit.Role
	fitter     fit.Fitter
}

const maxSteps = 64

var spellings = map[string]string{"gray": "grey", "standardise": "standardize", "equalise": "equalize"}

const seeMethods = "`facerec methods` lists the steps and presets"

// ParsePipeline reads steps separated by commas, each a name and its settings separated by colons.
// The last step must be a classifier.
func ParsePipeline(spec string) (Pipeline, error) {
	texts := strings.FieldsFunc(strings.Join(strings.Fields(strings.ToLower(spec)), ""), func(r rune) bool { return r == ',' })
	if len(texts) == 0 || len(texts) > maxSteps {
		return Pipeline{}, hint.Errorf("for example: pca:64,stretch:512,svm", "a pipeline has 1 to %d steps", maxSteps)
	}
	p := Pipeline{Name: strings.Join(texts, ","), embedAfter: -1}
	for i := 0; i < len(texts); i++ {
		text, parts := texts[i], strings.Split(texts[i], ":")
		if n := len(p.steps); n > 0 && p.steps[n-1].role == fit.Classifier {
			return Pipeline{}, hint.Errorf("move it to the end", "%s is a classifier, so nothing can follow it", p.steps[n-1].text)
		}
		switch {
		case text == "embed" && p.embedAfter >= 0:
			return Pipeline{}, hint.Errorf("keep one", "a pipeline has one embedding, but embed stands twice")
		case text == "embed":
			p.embedAfter = len(p.steps)
			continue
		case text == "stretch:inf":
			if i++; i == len(texts) || !strings.HasPrefix(texts[i]+":", "svm:") || strings.Contains(texts[i], "kernel=") {
				return Pipeline{}, hint.Errorf("end the pipeline with stretch:inf,svm, or use a finite stretch such as stretch:512",
					"stretch:inf has no finite output: it must come just before svm, whose kernel it sets")
			}
			text, parts = text+","+texts[i], append(strings.Split(texts[i], ":"), "kernel=arccos")
		}
		s, err := parseStep(text, parts)
		if err != nil {
			return Pipeline{}, err
		}
		p.steps = append(p.steps, s)
	}
	if n := len(p.steps); n == 0 || p.steps[n-1].role != fit.Classifier {
		return Pipeline{}, hint.Errorf("add one, as in "+p.Name+",svm", "the pipeline must end with a classifier")
	}
	return p, nil
}

func parseStep(text string, parts []string) (step, error) {
	name := parts[0]
	if usual, ok := spellings[name]; ok {
		name = usual
	}
	method, ok := methods[name]
	if !ok {
		return step{}, hint.Errorf(seeMethods, "there is no pipeline step %q", name)
	}
	args := fit.NewArgs(parts[1:]...)
	fitter := method.Parse(args)
	if err := args.Err(); err != nil {
		return step{}, hint.Errorf("its form is "+method.Usage, "%s: %w", text, err)
	}
	return step{name, text, method.Role, fitter}, nil
}

// PresetPipeline returns a preset's form for pictures, or for tables and a backbone's features.
func PresetPipeline(name string, kind modelfmt.InputKind) (Pipeline, error) {
	preset, ok := presets[strings.ToLower(name)]
	if !ok {
		return Pipeline{}, hint.Errorf("the presets are "+strings.Join(slices.Sorted(maps.Keys(presets)), ", "), "there is no preset %q", name)
	}
	spec := preset.Pictures
	if kind == modelfmt.Table {
		spec, preset.Subject = preset.Tables, ""
	}
	if spec == "" {
		return Pipeline{}, hint.Errorf("try --preset sda", "the %s preset takes pictures, not a table or a network's features", preset.Name)
	}
	p, err := ParsePipeline(spec)
	p.Name, p.subject = preset.Name, preset.Subject
	return p, err
}

// String spells the pipeline out.
func (p Pipeline) String() string {
	var texts []string
	for i, s := range p.steps {
		if i == p.embedAfter {
			texts = append(texts, "embed")
		}
		texts = append(texts, s.text)
	}
	return strings.Join(texts, ",")
}

// embeddingSteps is the number of steps that make the embedding. Unless marked, those are the steps
// before the stretch or the classifier.
func (p Pipeline) embeddingSteps() int {
	if p.embedAfter >= 0 {
		return p.embedAfter
	}
	return slices.IndexFunc(p.steps, func(s step) bool { return s.name == "stretch" || s.role == fit.Classifier })
}

// fitSteps fits each step to the output of those before it. It returns their stages, and the data as
// it leaves them. A classifier's output is of no use, so data is not pushed through one.
func fitSteps(ctx context.Context, steps []step, data fit.Data) ([]modelfmt.Stage, fit.Data, error) {
	var all []modelfmt.Stage
	for _, s := range steps {
		data.Seed = nextSeed(data.Seed, s.name)
		stages, err := s.fit(ctx, data)
		if err == nil && s.role != fit.Classifier {
			if data, err = data.Apply(ctx, stages...); err == nil {
				err = checkFinite(data.X, data.Unlabeled)
			}
		}
		if err != nil {
			return nil, fit.Data{}, fmt.Errorf("%s: %w", s.text, err)
		}
		all = append(all, stages...)
	}
	return all, data, nil
}

func (s step) fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	stages, err := s.fitter.Fit(ctx, data)
	for i := range stages {
		if stages[i].Spec == "" {
			stages[i].Spec = s.text
		}
	}
	return stages, err
}

func nextSeed(seed uint64, name string) uint64 {
	mix := fnv.New64a()
	fmt.Fprint(mix, seed, name)
	return mix.Sum64()
}

func checkFinite(matrices ...fit.Matrix) error {
	for _, x := range matrices {
		for i := range x.Rows {
			if square := float64(kernel.Dot(x.Row(i), x.Row(i))); math.IsNaN(square) || math.IsInf(square, 0) {
				return hint.Errorf("remove NaN and infinity, and scale huge values down", "sample %d has values that are not finite, or too large to square", i+1)
			}
		}
	}
	return nil
}
