// Package fit is what every trainable method shares: its data, its settings, and its progress.
package fit

import (
	"context"
	"math/rand/v2"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// Matrix is a row-major view of float32 values.
type Matrix = kernel.Matrix

// Data is what a stage is fitted to: the output of the stages before it. Fitters must not change it.
type Data struct {
	// X has a sample in each row, with no gap between rows. All its values are finite.
	X Matrix
	// Shape is the layout of a row.
	Shape infer.Shape
	// Y is each row's class, from 0 to Classes-1. Every class has a row, but maybe only one.
	Y       []int
	Classes int
	// Unlabeled has further rows without a class, for pretraining. It is usually empty.
	Unlabeled Matrix
	// Seed decides every random choice. Each step of a pipeline gets its own.
	Seed uint64
}

// Rand returns a generator that starts from the seed. Parallel work takes a stream for each task.
func (d Data) Rand(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(d.Seed, stream)) }

// Subset returns a copy that holds the given rows alone. It may lack some classes.
func (d Data) Subset(rows []int) Data {
	d.X, d.Y = d.X.Gather(rows), Pick(d.Y, rows)
	return d
}

// Apply returns the data as it leaves the stages, which the runtime's own code runs.
func (d Data) Apply(ctx context.Context, stages ...modelfmt.Stage) (Data, error) {
	chain, err := infer.NewChain(stages)
	if err != nil {
		return Data{}, err
	}
	task := Start(ctx, "applying", d.X.Rows+d.Unlabeled.Rows)
	defer task.Done()
	in := d.Shape
	for _, x := range []*Matrix{&d.X, &d.Unlabeled} {
		out, err := chain.RunAll(ctx, infer.Batch{Shape: in, N: x.Rows, Data: x.Data}, task.Add)
		if err != nil {
			return Data{}, err
		}
		*x, d.Shape = out.Matrix(), out.Shape
	}
	return d, nil
}

// A Fitter holds a method's settings. Fit returns one stage or several, and may set a stage's Spec
// to record settings that it chose. A classifier's last stage gives a score for each class.
// The caller puts the step's name before any error.
type Fitter interface {
	Fit(ctx context.Context, data Data) ([]modelfmt.Stage, error)
}

// Role says where in a pipeline a method may stand.
type Role int

const (
	// Fitted methods learn from the data, and pass on features.
	Fitted Role = iota
	// Fixed methods learn nothing: Fit gets no rows, and must not rely on Shape.H or Shape.W.
	Fixed
	// Classifier methods end a pipeline.
	Classifier
)

// Method is a name that can stand in a pipeline string.
type Method struct {
	Name string
	// Usage shows the settings, as in "pca:DIMS|SHARE", and Summary says in a line what it does.
	Usage, Summary string
	Role           Role
	// Pretrains says that the method learns from unlabelled rows too.
	Pretrains bool
	// Parse reads the settings, recording faults in args. With no settings it must give sound defaults.
	Parse func(args *Args) Fitter
	// Examples are steps that the conformance suite runs, on 16x16 pictures of 4 classes.
	Examples []string
}

// Constant is the Fitter of a Fixed method.
type Constant modelfmt.Stage

// Fit returns the stage as it is.
func (c Constant) Fit(context.Context, Data) ([]modelfmt.Stage, error) {
	return []modelfmt.Stage{modelfmt.Stage(c)}, nil
}
