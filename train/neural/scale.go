package neural

import (
	"context"
	"math"
	"slices"

	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

// Scaling says how a method brings its centred input to a mean variance of one.
type Scaling string

// The scalings. A common factor keeps the order of importance that pixels and principal components
// come with; columns in different units need a factor each.
const (
	// AutoScale, like "", takes Common unless Columns clearly brings rows of one class closer together,
	// or does no worse where Common would silence a column.
	AutoScale Scaling = "auto"
	Common    Scaling = "common"
	Columns   Scaling = "columns"
)

// input is a method's data after scaling, with the stage that scales it.
type input struct {
	fit.Data
	stage modelfmt.Stage
}

func (s Scaling) apply(ctx context.Context, data fit.Data) (input, error) {
	mean := fit.Mean(data.X)
	common, columns := scaleFactors(data.X, mean)
	if slices.Max(common) == 0 {
		return input{}, hint.Errorf("check the data, and the steps before this one", "every sample has the same values")
	}
	scale := common
	if s == Columns || s != Common && data.Shape.IsVector() && preferColumns(data, mean, columns, common) {
		scale = columns
	}
	stage := fit.Standardize(mean, scale)
	scaled, err := data.Apply(ctx, stage)
	return input{Data: scaled, stage: stage}, err
}

// scaleFactors gives a constant column the factor zero: no weight on it could be learnt, so a new
// value there must not count.
func scaleFactors(x matrix, mean []float32) (common, columns []float32) {
	variances := make([]float64, x.Cols)
	for i := range x.Rows {
		for j, v := range x.Row(i) {
			difference := float64(v) - float64(mean[j])
			variances[j] += difference * difference / float64(x.Rows)
		}
	}
	var total, varying float64
	for j, variance := range variances {
		if math.Sqrt(variance) <= max(1e-7*math.Abs(float64(mean[j])), 1e-30) {
			variances[j] = 0
			continue
		}
		total, varying = total+variance, varying+1
	}
	common, columns = make([]float32, x.Cols), make([]float32, x.Cols)
	for j, variance := range variances {
		if variance > 0 {
			common[j], columns[j] = float32(math.Sqrt(varying/total)), float32(1/math.Sqrt(variance))
		}
	}
	return common, columns
}

// preferColumns compares the scales by how many rows they leave nearest to another class.
func preferColumns(data fit.Data, mean, columns, common []float32) bool {
	const rows, silenced = 384, 1000
	// Runs of one class keep a neighbour for each row, however many classes there are.
	var picked []int
	random, byClass := data.Rand(streamScale), fit.ByClass(data.Y, data.Classes)
	for _, class := range random.Perm(data.Classes) {
		members := byClass[class]
		for _, i := range random.Perm(len(members))[:min(len(members), max(4, rows/data.Classes))] {
			picked = append(picked, members[i])
		}
	}
	sample := data.Subset(picked[:min(len(picked), rows)])
	mistakes := func(scale []float32) (count float64) {
		x := fit.Centered(sample.X, mean)
		for i := range x.Rows {
			for j, row := 0, x.Row(i); j < len(row); j++ {
				row[j] *= scale[j]
			}
		}
		eachDistances(x, x, func(i int, distances []float32) {
			distances[i] = math.MaxFloat32
			if sample.Y[argMin(distances)] != sample.Y[i] {
				count++
			}
		})
		return count
	}
	byColumns, byCommon := mistakes(columns), mistakes(common)
	if slices.Max(columns) > silenced*slices.Max(common) && byColumns <= byCommon {
		return true
	}
	// After a step that saw the labels, the rows flatter a scale that magnifies its faintest columns,
	// and the more so the fewer rows there are for each column.
	flattery := 0.2 * min(1, float64(data.X.Cols)/float64(data.X.Rows))
	return byColumns < byCommon-math.Sqrt(byCommon)-flattery*float64(sample.X.Rows)
}

// The random streams of a seed.
const (
	streamScale = iota
	streamTraining
	streamFolds
	streamSpacing
	streamClasses // and one more for each class
)

// eachDistances calls visit, in order, with the squared distances from each row of x to all centres.
func eachDistances(x, centres matrix, visit func(row int, distances []float32)) {
	const block = 480
	packed, halfSquares := kernel.PackT(centres), make([]float32, centres.Rows)
	for i := range halfSquares {
		halfSquares[i] = -kernel.Dot(centres.Row(i), centres.Row(i)) / 2
	}
	var memory buffer
	for from := 0; from < x.Rows; from += block {
		part := x.Slice(from, min(from+block, x.Rows))
		products := memory.matrix(part.Rows, centres.Rows)
		kernel.MulParallel(products, part, packed, kernel.Epilogue{Bias: halfSquares})
		for i := range part.Rows {
			square, distances := kernel.Dot(part.Row(i), part.Row(i)), products.Row(i)
			for j, product := range distances {
				distances[j] = square - 2*product
			}
			visit(from+i, distances)
		}
	}
}

func argMin(x []float32) (best int) {
	least := x[0]
	for i, v := range x {
		if v < least {
			best, least = i, v
		}
	}
	return best
}
