package infer

import (
	"fmt"
	"slices"

	"facerec/modelfmt"
)

func init() { loaders["vote"] = loadVote }

const maxVoters = 16

// weightedVote gives each class the summed weights of the classifiers that chose it.
type weightedVote struct {
	voters  []*Chain
	weights []float32
}

func loadVote(f *modelfmt.Fields) stage {
	parts := f.Stage.Parts
	v := &weightedVote{weights: f.Tensor("weights", len(parts)).Floats()}
	f.Require(len(parts) > 0 && len(parts) <= maxVoters, "it has %d voters", len(parts))
	for _, part := range parts {
		nested := slices.ContainsFunc(part.Parts, func(s modelfmt.Stage) bool { return s.Kind == "vote" })
		f.Require(part.Kind == "voter" && len(part.Parts) > 0 && !nested, "a part is not a list of plain stages")
		if f.Err != nil {
			return nil
		}
		var voter *Chain
		voter, f.Err = NewChain(part.Parts)
		v.voters = append(v.voters, voter)
	}
	return v
}

func (v *weightedVote) shape(in Shape) (classes Shape, err error) {
	for i, voter := range v.voters {
		out, err := voter.OutputShape(in)
		if err != nil {
			return Shape{}, err
		}
		if i > 0 && out != classes {
			return Shape{}, fmt.Errorf("has voters for %v and for %v classes", classes, out)
		}
		classes = out
	}
	return classes, nil
}

func (v *weightedVote) run(dst, src Batch, w *Workspace) error {
	clear(dst.Data)
	mark := w.used
	for i, voter := range v.voters {
		_, values, err := voter.measure(src.Shape)
		if err != nil {
			return err
		}
		for from, block := 0, blockRows(values); from < src.N; from += block {
			w.used = mark
			scores, err := voter.Run(w, src.Slice(from, min(from+block, src.N)))
			if err != nil {
				return err
			}
			for row := range scores.N {
				dst.Row(from + row)[ArgMax(scores.Row(row))] += v.weights[i]
			}
		}
	}
	return nil
}
