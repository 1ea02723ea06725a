package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/modelfmt"
	"facerec/preprocess"
)

// sampleFace is from the ORL Database of Faces, by courtesy of AT&T Laboratories Cambridge.
//
//go:embed sample.png
var sampleFace []byte

// step is a stage, with the sample as it enters and leaves.
type step struct {
	*modelfmt.Stage
	name    string
	in, out infer.Batch
}

// Model shows a model's stages, what they make of a sample picture, and what they have learnt.
// Without a sample, it uses a face of its own. A model of table rows needs none.
func Model(name string, model *infer.Model, sample *preprocess.Frame) *Page {
	spec := model.Spec
	p := &Page{Title: "Model", Subject: visible(name)}
	if sample == nil {
		sample, p.err = preprocess.Decode(sampleFace)
	}
	input, err := inputOf(model, sample)
	p.check(err)
	steps := p.trace(spec.Stages, input)
	if p.err != nil {
		return p
	}
	whole := modelfmt.Stage{Parts: spec.Stages}
	p.Facts = []fact{{input.String(), "input"}, {fmt.Sprint(len(steps)), "stages"}, {kilobytes(whole.Size()), "of weights"}}
	if spec.Embedding != nil {
		p.Facts = append(p.Facts, fact{fmt.Sprint(model.EmbeddingLen()), "values in an embedding"})
	}
	if len(spec.Classes) > 0 {
		p.Facts = append(p.Facts, fact{fmt.Sprint(len(spec.Classes)), "classes"})
	}
	p.add("Stages", visible(spec.Training["pipeline"]), stageTable(spec, steps))
	if spec.Input.Kind == modelfmt.Picture {
		p.add("A picture, stage by stage", "", p.journey(sample, input, steps))
	}
	p.add("Wavelet sub-bands", "", p.subBands(steps)...)
	p.add("Components and filters", "", p.components(steps)...)
	p.add("Energy", "The share of the training data's variance that the leading components keep.", p.energies(steps)...)
	if spec.Input.Kind == modelfmt.Picture {
		p.add("Reconstructions", "The sample, rebuilt from more and more components.", p.reconstructions(steps)...)
	}
	return p
}

// inputOf returns the sample's largest face as the first stage receives it, or a row of zeros.
func inputOf(model *infer.Model, sample *preprocess.Frame) (infer.Batch, error) {
	if in := model.Spec.Input; in.Kind == modelfmt.Table {
		return infer.Batch{Shape: infer.Vector(in.Channels), N: 1, Data: make([]float32, in.Channels)}, nil
	}
	session := model.NewSession()
	faces, err := session.Find(sample, 0)
	if err != nil || len(faces) == 0 {
		return infer.Batch{}, cmp.Or(err, hint.Errorf("name a photo of a face with --sample", "there is no face in the sample picture"))
	}
	return session.Input(sample, faces[0])
}

func (p *Page) trace(stages []modelfmt.Stage, in infer.Batch) (steps []step) {
	for i := 0; i < len(stages) && p.err == nil; i++ {
		s := step{Stage: &stages[i], name: visible(cmp.Or(stages[i].Spec, stages[i].Kind)), in: in}
		var chain *infer.Chain
		if chain, p.err = infer.NewChain(stages[i : i+1]); p.err == nil {
			s.out, p.err = chain.Run(new(infer.Workspace), in)
		}
		steps, in = append(steps, s), s.out
	}
	return steps
}

func stageTable(spec *modelfmt.Model, steps []step) panel {
	t := &table{Header: []string{"Stage", "Step", "Kind", "Output", "Weights"}}
	row := func(role string, s *modelfmt.Stage, output string) {
		if s == nil {
			return
		}
		size := ""
		if s.Size() > 0 {
			size = kilobytes(s.Size())
		}
		t.Rows = append(t.Rows, []cell{word(role), word(visible(s.Spec)), word(visible(s.Kind)), figure("%s", output), figure("%s", size)})
	}
	row("detector", spec.Detector, "")
	row("liveness", spec.Liveness, "")
	for i, s := range steps {
		role := fmt.Sprint(i + 1)
		if spec.Embedding != nil && spec.Embedding.After == i+1 {
			role += " (embedding)"
		}
		row(role, s.Stage, s.out.String())
	}
	if len(t.Rows) == 0 {
		return panel{Note: "It has none."}
	}
	return panel{Wide: true, Table: t}
}

func (p *Page) journey(sample *preprocess.Frame, input infer.Batch, steps []step) panel {
	const mostPlanes = 4
	w, h := sample.Size()
	tiles := []tile{p.tile(thumbnail(sample), "sample", fmt.Sprintf("%dx%d", w, h)), p.tile(thumbnail(input.Planes(0).Frame()), "input", input.String())}
	for _, s := range steps {
		switch out := s.out; {
		case out.IsVector():
			tiles = append(tiles, p.tile(mosaic(out.Data), s.name, fmt.Sprintf("%s, %d values", s.Kind, out.C)))
		case out.C == input.C:
			tiles = append(tiles, p.tile(stretched(out.Planes(0)), s.name, s.Kind+", "+out.String()))
		default:
			for c := range min(out.C, mostPlanes) {
				tiles = append(tiles, p.tile(stretched(planeOf(out.Planes(0), c)), s.name, fmt.Sprintf("plane %d of %v", c+1, out.Shape)))
			}
		}
	}
	return panel{Note: "Pictures are stretched from black to white. Vectors run in rows: blue is above zero, and red below.", Wide: true, Tiles: tiles}
}

func (p *Page) subBands(steps []step) (panels []panel) {
	for _, s := range steps {
		if s.Kind != "wavelet" {
			continue
		}
		out := panel{Title: s.name, Note: "Each level splits the one before's approximation in four.", Wide: true}
		levels := preprocess.Wavelet(s.Numbers["moments"]).Decompose(s.in.Planes(0), int(s.Numbers["levels"]))
		for level, bands := range levels {
			for band, name := range []string{"approximation", "horizontal", "vertical", "diagonal"} {
				note := fmt.Sprint("level ", level+1)
				if level == len(levels)-1 && slices.Contains(s.Lists["bands"], band) {
					note += ", kept"
				}
				out.Tiles = append(out.Tiles, p.tile(stretched(bands[band]), name, note))
			}
		}
		panels = append(panels, out)
	}
	return panels
}
