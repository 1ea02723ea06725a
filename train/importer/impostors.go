package importer

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// FitImpostors fits a normal distribution to atanh(cosine) over all pairs of different people.
// Embeddings have unit length, and people[i] names the owner of embeddings[i].
func FitImpostors(embeddings [][]float32, people []string) *modelfmt.Impostors {
	_, different := cosines(embeddings, people)
	for i, cosine := range different {
		different[i] = math.Atanh(max(-0.9999, min(0.9999, cosine)))
	}
	mean, deviation := stat.MeanStdDev(different, nil)
	return &modelfmt.Impostors{Mean: mean, Deviation: deviation, Rate: 1e-3, PairRate: 1e-5}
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
