//go:build unix

package kernel

import "testing"

func TestSplitFixedLosesOnlyTheFraction(t *testing.T) {
	for n := 1; n < 70; n++ {
		withGuards(t, n, func(g *arena) {
			src, coarse, fine := g.floats(n), guarded(g, make([]int8, n)), guarded(g, make([]int16, n))
			gain := 127 * 65536 / MaxMagnitude(src)
			SplitFixed(coarse, fine, src, gain)
			for i, v := range src {
				if got, want := int32(coarse[i])<<16+int32(fine[i]), int32(v*gain); got != want {
					t.Fatalf("value %d of %d is %d, want %d", i, n, got, want)
				}
			}
		})
	}
}
