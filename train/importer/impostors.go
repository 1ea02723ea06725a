package importer

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// fitImpostors fits a normal distribution to atanh(cosine) over all pairs of different people.
// Embeddings have unit length, and people[i] names the owner of embeddings[i].
//
// A few dozen people could have been a lucky draw, so the mean and the deviation are each raised by
// their standard error. That is the jackknife's, over people, as pairs that share one are not independent.
func fitImpostors(embeddings [][]float32, people []string) *modelfmt.Impostors {
	var all moments
	with := map[string]*moments{}
	names := slices.Compact(slices.Sorted(slices.Values(people)))
	for _, name := range names {
		with[name] = new(moments)
	}
	for i, a := range embeddings {
		for j, b := range embeddings[:i] {
			if people[i] != people[j] {
				v := math.Atanh(max(-0.9999, min(0.9999, float64(kernel.Dot(a, b)))))
				all.add(v)
				with[people[i]].add(v)
				with[people[j]].add(v)
			}
		}
	}
	var means, deviations []float64
	for _, name := range names {
		mean, deviation := all.without(*with[name])
		means, deviations = append(means, mean), append(deviations, deviation)
	}
	standardError := func(leftOut []float64) float64 {
		return math.Sqrt(float64(len(leftOut)-1) * stat.PopVariance(leftOut, nil))
	}
	mean, deviation := all.without(moments{})
	return &modelfmt.Impostors{Mean: mean + standardError(means), Deviation: deviation + standardError(deviations), Rate: 1e-3, PairRate: 1e-5}
}

type moments struct{ n, sum, squares float64 }

func (m *moments) add(v float64) { m.n, m.sum, m.squares = m.n+1, m.sum+v, m.squares+v*v }

// without describes the values that are not among a part of them.
func (m moments) without(part moments) (mean, deviation float64) {
	n := m.n - part.n
	mean = (m.sum - part.sum) / n
	return mean, math.Sqrt(max(0, (m.squares-part.squares)/n-mean*mean))
}

// separation is d': the distance between the mean cosines of the same and of different people, in
// their pooled deviation. It is zero for a network whose output is constant or not finite.
func separation(embeddings [][]float32, people []string) float64 {
	same, different := cosines(embeddings, people)
	sameMean, sameVariance := stat.MeanVariance(same, nil)
	otherMean, otherVariance := stat.MeanVariance(different, nil)
	// Without a floor, outputs that differ by rounding alone could look well separated.
	const leastDeviation = 1e-3
	d := (sameMean - otherMean) / max(leastDeviation, math.Sqrt((sameVariance+otherVariance)/2))
	if math.IsNaN(d) {
		return 0
	}
	return d
}

func cosines(embeddings [][]float32, people []string) (same, different []float64) {
	for i, a := range embeddings {
		for j, b := range embeddings[:i] {
			if cosine := float64(kernel.Dot(a, b)); people[i] == people[j] {
				same = append(same, cosine)
			} else {
				different = append(different, cosine)
			}
		}
	}
	return same, different
}
