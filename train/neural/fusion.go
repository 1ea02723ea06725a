package neural

import (
	"context"
	"fmt"
	"math"

	"facerec/infer"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// Voter is a classifier that takes part in a Fusion.
type Voter struct {
	Name string
	fit.Fitter
}

// Fusion is the paper's MCDFC: a vote in which a classifier with error ε has the weight log((1-ε)/ε).
type Fusion struct {
	// Voters are listed in the order in which they win ties.
	Voters []Voter
	// Folds is the number of parts into which the rows are cut to measure ε: 3 by default.
	Folds int
	Scale Scaling
}

// enoughHeldOut is the number of held-out rows after which further folds are skipped.
const enoughHeldOut = 1000

// Fit measures each voter on rows that it was not fitted to, and then fits it to all rows.
func (f Fusion) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	in, err := f.Scale.apply(ctx, data)
	if err != nil {
		return nil, err
	}
	in.Unlabeled = matrix{}
	splits := f.splits(in.Data)
	task := fit.Start(ctx, "voters", len(f.Voters)*(len(splits)+1))
	defer task.Done()
	vote, errorRates := modelfmt.Stage{Kind: "vote"}, make([]float64, len(f.Voters))
	for i, voter := range f.Voters {
		if errorRates[i], err = heldOutError(ctx, voter, in.Data, splits, task); err != nil {
			return nil, fmt.Errorf("%s: %w", voter.Name, err)
		}
		stages, err := voter.Fit(ctx, in.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", voter.Name, err)
		}
		vote.Parts = append(vote.Parts, modelfmt.Stage{Kind: "voter", Spec: voter.Name, Numbers: map[string]float64{"error": errorRates[i]}, Parts: stages})
		task.Add(1)
	}
	vote.Tensors = map[string]*modelfmt.Tensor{"weights": modelfmt.NewTensor(modelfmt.Float32, voteWeights(errorRates))}
	return []modelfmt.Stage{in.stage, vote}, nil
}

func (f Fusion) splits(data fit.Data) (splits []fit.Split) {
	if f.Folds == 0 {
		f.Folds = 3
	}
	heldOut := 0
	for _, split := range fit.Folds(data.Y, data.Classes, f.Folds, data.Rand(streamFolds)) {
		if len(split.Test) > 0 && heldOut < enoughHeldOut {
			splits, heldOut = append(splits, split), heldOut+len(split.Test)
		}
	}
	return splits
}

// heldOutError counts half a mistake and half a success more than it sees, so that no weight is infinite.
func heldOutError(ctx context.Context, voter Voter, data fit.Data, splits []fit.Split, task fit.Task) (float64, error) {
	mistakes, tested := 0.5, 1.0
	for _, split := range splits {
		stages, err := voter.Fit(ctx, data.Subset(split.Train))
		if err != nil {
			return 0, err
		}
		scores, err := data.Subset(split.Test).Apply(ctx, stages...)
		if err != nil {
			return 0, err
		}
		for i, class := range scores.Y {
			if tested++; infer.ArgMax(scores.X.Row(i)) != class {
				mistakes++
			}
		}
		task.Add(1)
	}
	return mistakes / tested, nil
}

// voteWeights follows equation 35, scaled to sum to one. That gives no weight to a voter that is wrong
// half of the time, so a sliver of each voter's accuracy is added: it settles ties, and votes in which
// nobody has a weight.
func voteWeights(errorRates []float64) []float32 {
	weights, total := make([]float32, len(errorRates)), float32(0)
	for i, e := range errorRates {
		weights[i] = float32(max(0, math.Log((1-e)/e)) + 1e-2*(1-e) + 1e-5*float64(len(errorRates)-i))
		total += weights[i]
	}
	for i := range weights {
		weights[i] /= total
	}
	return weights
}
