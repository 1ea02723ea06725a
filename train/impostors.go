package train

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

const (
	// strangerRate is the share of strangers that a model of cropped faces is set to accept. These models
	// are too weak for a door's 1 in 1,000, and their promise is 1 in 100.
	strangerRate = 0.005
	// agreeRate is lenient, as two photos of one person often score little above two people's.
	agreeRate = 0.5
	// A few people can happen to differ much. So the deviation is drawn toward at least usualDeviation,
	// as if usualPeople more had shown that.
	usualDeviation, usualPeople = 0.1, 2
)

// templates returns each class's mean direction, as a gallery would store it.
func templates(data fit.Data) fit.Matrix {
	sums, unit := kernel.NewMatrix(data.Classes, data.X.Cols), make([]float32, data.X.Cols)
	for row, class := range data.Y {
		copy(unit, data.X.Row(row))
		infer.Normalize(unit)
		kernel.Axpy(sums.Row(class), 1, unit)
	}
	for class := range sums.Rows {
		infer.Normalize(sums.Row(class))
	}
	return sums
}

// appendImpostors compares pictures with other people's templates, as atanh(cosine).
func appendImpostors(scores []float64, data fit.Data, wanted func(person, other int) bool) []float64 {
	all, x := templates(data), make([]float32, data.X.Cols)
	for row, person := range data.Y {
		copy(x, data.X.Row(row))
		infer.Normalize(x)
		for other := range all.Rows {
			if other != person && wanted(person, other) {
				scores = append(scores, math.Atanh(min(0.9999, max(-0.9999, float64(kernel.Dot(x, all.Row(other)))))))
			}
		}
	}
	return scores
}

// fitImpostors describes scores, whose mean it multiplies by meanFactor. Where too few people gave
// none, it guesses strictly from the data's own spread, with a mean of at least guessedMean.
func fitImpostors(scores []float64, data fit.Data, widening, meanFactor, guessedMean float64) *modelfmt.Impostors {
	people := float64(data.Classes)
	var mean, deviation float64
	if len(scores) > 1 {
		mean, deviation = stat.MeanStdDev(scores, nil)
		mean *= meanFactor
	} else {
		mean, deviation = guessedMean, max(usualDeviation, 1.5/math.Sqrt(float64(data.X.Cols)), residualDeviation(data))
	}
	// Features that are not centred make everyone alike, however many were trained on.
	mean = max(mean, stat.Mean(appendImpostors(nil, data, func(_, other int) bool { return other < 32 }), nil))
	variance := (people*deviation*deviation + usualPeople*math.Pow(max(deviation, usualDeviation), 2)) / (people + usualPeople)
	return &modelfmt.Impostors{Mean: mean, Deviation: widening * math.Sqrt(variance), Rate: strangerRate, PairRate: strangerRate / 10, AgreeRate: agreeRate}
}

// residualDeviation is the spread of cosines between unrelated directions of the data: those in which
// the first two people's pictures differ from their means.
func residualDeviation(data fit.Data) float64 {
	var residuals [2]fit.Matrix
	for person, rows := range fit.ByClass(data.Y, data.Classes)[:2] {
		x := data.X.Gather(rows[:min(len(rows), 32)])
		residuals[person] = fit.Centered(x, fit.Mean(x))
		for i := range x.Rows {
			infer.Normalize(residuals[person].Row(i))
		}
	}
	cosines := kernel.NewMatrix(residuals[0].Rows, residuals[1].Rows)
	kernel.Mul(cosines, residuals[0], kernel.PackT(residuals[1]), kernel.Epilogue{})
	return math.Sqrt(float64(kernel.Dot(cosines.Data, cosines.Data)) / float64(len(cosines.Data)))
}
