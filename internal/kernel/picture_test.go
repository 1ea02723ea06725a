//go:build unix

package kernel

import (
	"math"
	"slices"
	"testing"
)

func (g *arena) pixels(n int) []byte {
	values := make([]byte, n)
	for i := range values {
		values[i] = byte(g.Uint32())
	}
	return guarded(g, values)
}

// samples returns n guarded values, mostly between 0 and 255.
func (g *arena) samples(n int) []float32 {
	values := g.floats(n)
	for i := range values {
		values[i] = 128 + 100*values[i]
	}
	return values
}

func TestPictureKernelsMatchTheirTwins(t *testing.T) {
	for n := 1; n <= 75; n++ {
		withGuards(t, n, func(g *arena) {
			got, want := g.floats(n), make([]float32, n)

			rows, stride := 1+n%5, n+n%3
			src, weights := g.pixels((rows-1)*stride+n), g.floats(rows)
			BlendRows(got, src, stride, weights)
			blendRowsGo(want, src, stride, weights)
			g.near(got, want, 1e-4, "BlendRows", n)

			taps, starts := TapGroup*(1+n%3), guarded(g, make([]int32, n))
			for i := range starts {
				starts[i] = g.Int32N(10)
			}
			row, weights := g.floats(9+taps), g.floats(n*taps)
			filter := NewColumnFilter(starts, weights, taps)
			filter.Apply(got, row)
			blendColumnsGo(want, row, starts, weights, taps)
			g.near(got, want, 1e-5, "ColumnFilter", n)

			y, cb, cr, m := g.samples(n), g.samples(n), g.samples(n), &ColourMatrix{16, 1.2, 1.6, -0.4, -0.8, 2}
			rgb, wantRGB := [3][]float32{got, g.floats(n), g.floats(n)}, make([]float32, 3*n)
			YCbCrToRGB(rgb[0], rgb[1], rgb[2], y, cb, cr, m)
			ycbcrToRGBGo(wantRGB[:n], wantRGB[n:], wantRGB[2*n:], y, cb, cr, m)
			g.near(slices.Concat(rgb[:]...), wantRGB, 1e-4, "YCbCrToRGB", n)

			rounded, wantRounded := g.pixels(n), make([]byte, n)
			y[0], y[n/2] = float32(math.NaN()), 1e20
			RoundToBytes(rounded, y)
			if roundToBytesGo(wantRounded, y); !slices.Equal(rounded, wantRounded) {
				g.Fatalf("RoundToBytes gives %v, want %v", rounded, wantRounded)
			}

			p := BytePlane{W: 1 + n%7, H: 1 + n%5, Step: 1 + n%4}
			p.Stride = p.W * p.Step
			p.Pix = g.pixels((p.H-1)*p.Stride + (p.W-1)*p.Step + 1)
			dx, dy := float32(p.W+2)/float32(n), float32(p.H+2)/float32(n)
			p.Interpolate(got, -1, -1, dx, dy)
			for i := range want { // A single point goes to the twin.
				p.Interpolate(want[i:i+1], float32(i)*dx-1, float32(i)*dy-1, 0, 0)
			}
			g.near(got, want, 1e-3, "Interpolate", n)
			p.Interpolate(got, float32(math.NaN()), float32(math.Inf(1)), dx, dy) // It must stay inside.
		})
	}
}
