//go:build unix

package kernel

import (
	"slices"
	"testing"
)

func TestPatternsAgreeWithTheirTwin(t *testing.T) {
	for seed := range 24 {
		withGuards(t, seed, func(g *arena) {
			n, stride := PatternBlock*(1+seed%3), 70
			start := 2*stride + 2
			pixels := make([]int16, 2*start+stride+n+1)
			for i := range pixels {
				pixels[i] = []int16{0, PatternMax, 7, int16(g.IntN(PatternMax))}[g.IntN(4)]
			}
			// The first two neighbours reach both ends of the pixels.
			neighbours := []Neighbour{{Offset: int32(-start)}, {Offset: int32(start), Right: 1<<15 - 1, Down: 1<<15 - 1}}
			for range seed % 15 {
				neighbours = append(neighbours, Neighbour{int32(g.IntN(2*start) - start), int16(g.IntN(1 << 15)), int16(g.IntN(1 << 15))})
			}
			codes := func() []uint16 { return guarded(g, make([]uint16, n)) }
			got, want, threshold := PatternRow{codes(), codes(), codes()}, PatternRow{codes(), codes(), codes()}, int16(g.IntN(PatternMax))
			Patterns(got, guarded(g, pixels), start, stride, guarded(g, neighbours), threshold)
			patternsGo(want.Signs, want.Large, want.Spread, pixels, start, stride, neighbours, int32(threshold))
			if !slices.Equal(got.Signs, want.Signs) || !slices.Equal(got.Large, want.Large) || !slices.Equal(got.Spread, want.Spread) {
				t.Fatalf("seed %d: got %v, want %v", seed, got, want)
			}
		})
	}
}
