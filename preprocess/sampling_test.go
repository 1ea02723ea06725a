package preprocess

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"testing"
)

func noiseBytes(seed, n int) []byte {
	random := rand.New(rand.NewPCG(uint64(seed), 7))
	pix := make([]byte, n)
	for i := range pix {
		pix[i] = byte(random.Uint32())
	}
	return pix
}

// uprightPixel applies an EXIF orientation as the standard words it: where row 0 and column 0 belong.
func uprightPixel(f *Frame, exif, c, x, y int) float64 {
	w, h := f.Size()
	if x < 0 || y < 0 || x >= w || y >= h {
		return 0
	}
	left, right, top, bottom := x, w-1-x, y, h-1-y
	stored := [9][2]int{{}, {top, left}, {top, right}, {bottom, right}, {bottom, left}, {left, top}, {right, top}, {right, bottom}, {left, bottom}}[exif]
	p := f.planes[c]
	return float64(p.pix[stored[0]*p.stride+stored[1]*p.step])
}

func comparePlanes(t *testing.T, what string, got Planes, tolerance float64, want func(c, x, y int) float64) {
	t.Helper()
	for i, v := range got.Data {
		c, x, y := i/(got.W*got.H), i%got.W, i/got.W%got.H
		if !(math.Abs(float64(v)-want(c, x, y)) <= tolerance) {
			t.Fatalf("%s: channel %d at (%d, %d) is %v, want %v", what, c, x, y, v, want(c, x, y))
		}
	}
}

func TestSamplingInEveryOrientation(t *testing.T) {
	for exif := 1; exif <= 8; exif++ {
		f := packedFrame(noiseBytes(exif, 3*36*24), 3*36, 3, 36, 24)
		f.turn = exifOrientations[exif]
		w, h := f.Size()
		at := func(c, x, y int) float64 { return uprightPixel(f, exif, c, x, y) }
		bilinear := func(c int, x, y float64) float64 {
			i, j := int(math.Floor(x)), int(math.Floor(y))
			u, v := x-float64(i), y-float64(j)
			return (1-v)*((1-u)*at(c, i, j)+u*at(c, i+1, j)) + v*((1-u)*at(c, i, j+1)+u*at(c, i+1, j+1))
		}
		area := func(c, x, y, across, down int) (mean float64) { // over cells of across by down half pixels
			for i := range across * down {
				mean += at(c, (x*across+i%across)/2, (y*down+i/across)/2) / float64(across*down)
			}
			return mean
		}
		name := func(s string) string { return fmt.Sprint(s, " in orientation ", exif) }

		p := NewPlanes(3, h, w)
		f.ResizeTo(p)
		comparePlanes(t, name("equal size"), p, 0, at)

		f.ResizeRegionTo(p, 10, 8, image.Rect(-2, 3, 8, 11))
		comparePlanes(t, name("region"), p, 0, func(c, x, y int) float64 {
			if x >= 10 || y >= 8 {
				return 0
			}
			return at(c, x-2, y+3)
		})

		m := Affine{0.9, 0.5, -4.3, -0.5, 0.9, 6.1}
		f.WarpTo(p, m)
		comparePlanes(t, name("warp"), p, 0.01, func(c, x, y int) float64 {
			return bilinear(c, 0.9*float64(x)+0.5*float64(y)-4.3, -0.5*float64(x)+0.9*float64(y)+6.1)
		})

		p = NewPlanes(3, h/6, w*2/3)
		f.ResizeTo(p)
		comparePlanes(t, name("shrinking"), p, 0.01, func(c, x, y int) float64 { return area(c, x, y, 3, 12) })

		p = NewPlanes(3, h/3, w/3)
		f.WarpTo(p, Affine{3, 0, 1, 0, 3, 1})
		comparePlanes(t, name("shrinking warp"), p, 0.51, func(c, x, y int) float64 { return area(c, x, y, 6, 6) })
		f.SampleTo(p, Affine{3, 0, 1, 0, 3, 1})
		comparePlanes(t, name("point samples"), p, 0, func(c, x, y int) float64 { return at(c, 3*x+1, 3*y+1) })

		p = NewPlanes(3, 2*h, 2*w)
		f.ResizeTo(p)
		comparePlanes(t, name("enlarging"), p, 0.01, func(c, x, y int) float64 {
			return bilinear(c, min(max(float64(x)/2-0.25, 0), float64(w-1)), min(max(float64(y)/2-0.25, 0), float64(h-1)))
		})
	}
}

func TestCameraBuffers(t *testing.T) {
	// BT.601's red, in video's range, with padding that must not show.
	planar := []byte{81, 81, 0, 0, 81, 81, 0, 0, 90, 0, 240, 0}
	packed := []byte{81, 90, 81, 240, 0, 0, 81, 90, 81, 240}
	a, errA := FromYUV420(planar, 2, 2, 4, true)
	b, errB := FromYUYV(packed, 2, 2, 6, true)
	if errA != nil || errB != nil {
		t.Fatal(errA, errB)
	}
	for _, f := range []*Frame{a, b} {
		colour, luma := NewPlanes(3, 3, 3), NewPlanes(1, 3, 3)
		f.ResizeTo(colour)
		comparePlanes(t, "red", colour, 1, func(c, _, _ int) float64 { return []float64{255, 0, 0}[c] })
		f.WarpTo(luma, Affine{0.5, 0, 0, 0, 0.5, 0})
		comparePlanes(t, "red's luma", luma, 1, func(_, _, _ int) float64 { return 76 })
		if !f.Colour() {
			t.Error("red has no colour")
		}
	}
	if _, err := FromYUV420(planar[:11], 2, 2, 4, true); err == nil {
		t.Error("a short YUV420 buffer passes")
	}
	if _, err := FromYUYV(packed[:9], 2, 2, 6, true); err == nil {
		t.Error("a short YUYV buffer passes")
	}
	if FromImage(greyFrame(noiseBytes(1, 64), 8, 8, 8).Image()).Colour() {
		t.Error("grey in three channels has colour")
	}
}

func TestSamplingStaysInRangeForAnyGeometry(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	wild := []float32{0, 1e-9, 1e9, -1e30, float32(math.NaN()), float32(math.Inf(1))}
	for i := range 2000 {
		w, h := 1+random.IntN(40), 1+random.IntN(40)
		l := rawLayout{w, h, w, 1 << random.IntN(3), 1 + random.IntN(2), i%2 == 0}
		f := l.frame(noiseBytes(i, l.bytes()))
		f.turn = exifOrientations[random.IntN(9)]
		p := NewPlanes(1+2*random.IntN(2), 1+random.IntN(20), 1+random.IntN(20))
		edge := func() int { return random.IntN(120) - 40 }
		f.ResizeRegionTo(p, 1+random.IntN(p.W), 1+random.IntN(p.H), image.Rect(edge(), edge(), edge(), edge()))
		comparePlanes(t, "resize", p, 127.51, func(_, _, _ int) float64 { return 127.5 })
		var m Affine
		for k := range m {
			if m[k] = float32(random.NormFloat64() * 5); random.IntN(20) == 0 {
				m[k] = wild[random.IntN(len(wild))]
			}
		}
		f.WarpTo(p, m)
		comparePlanes(t, fmt.Sprint("warp ", m), p, 127.51, func(_, _, _ int) float64 { return 127.5 })
	}
}

func BenchmarkSampling(b *testing.B) {
	for _, size := range []image.Point{{640, 480}, {4000, 3000}} {
		pix := noiseBytes(1, 3*size.X*size.Y)
		planar, _ := FromYUV420(pix, size.X, size.Y, 0, false)
		packed, _ := FromYUYV(pix, size.X, size.Y, 0, true)
		for i, f := range []*Frame{planar, packed, packedFrame(pix, 3*size.X, 3, size.X, size.Y)} {
			small, face, k := NewPlanes(3, 240, 320), NewPlanes(3, 112, 112), float32(size.X)/640
			name := fmt.Sprint([]string{"YUV420", "YUYV", "RGB"}[i], "/", size.X)
			b.Run("resize/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					f.ResizeTo(small)
				}
			})
			b.Run("warp/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					f.WarpTo(face, Affine{1.5 * k, 0.2 * k, 200 * k, -0.2 * k, 1.5 * k, 150 * k})
				}
			})
		}
	}
}
