//go:build unix

package kernel

import (
	"math"
	"slices"
	"testing"
)

func TestSMOKernelsMatchTheirTwins(t *testing.T) {
	for n := 1; n < 100; n++ {
		withGuards(t, n, func(g *arena) {
			// Small whole numbers make the sums exact, and ties frequent.
			small := func() []float32 {
				values := g.floats(n)
				for i, v := range values {
					values[i] = float32(math.Round(float64(v)))
				}
				return values
			}
			gradient, p, q, diagonal, noRise, noFall := small(), small(), small(), small(), small(), small()
			for i := range n {
				noRise[i], noFall[i] = []float32{0, -infinity}[g.IntN(2)], []float32{0, infinity}[g.IntN(2)]
			}
			want := slices.Clone(gradient)
			wantAt, _, wantLeast := descendGo(want, p, q, noRise, noFall, nil, 0.5)
			if at, least := Descend(gradient, p, q, noRise, noFall, 0.5); at != int(wantAt) || least != wantLeast || !slices.Equal(gradient, want) {
				g.Fatalf("Descend over %d gives %d and %v, want %d and %v", n, at, least, wantAt, wantLeast)
			}
			wantAt, _ = partnerGo(gradient, noFall, diagonal, p, nil, 1, 2)
			if at := Partner(gradient, noFall, diagonal, p, 1, 2); at != int(wantAt) {
				g.Fatalf("Partner over %d gives %d, want %d", n, at, wantAt)
			}
		})
	}
}

func TestArcCosineAgainstPackageMath(t *testing.T) {
	for n := range 60 {
		withGuards(t, n, func(g *arena) {
			cosines, lengths, want := g.floats(n), g.floats(n), make([]float32, n)
			Clamp(cosines, -1, 1)
			for j, c := range cosines {
				angle, length := math.Acos(float64(c)), float64(lengths[j])
				want[j] = float32(3*1.5*length*(math.Sin(angle)+(math.Pi-angle)*float64(c))/(2*math.Pi) - 0.25*(1.5*1.5+length*length))
			}
			ArcCosine(cosines, lengths, 1.5, 3, -0.25)
			g.near(cosines, want, 2e-6, "arc cosine", n)
		})
	}
}
