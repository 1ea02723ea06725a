package infer

import (
	"math"

	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/preprocess"
)

// MaxWaveletLevels is enough to shrink the largest input to a pixel.
const MaxWaveletLevels = 12

func init() {
	loaders["wavelet"] = func(f *modelfmt.Fields) stage {
		if f.Stage.Numbers["energy"] == 1 {
			return &waveletEnergy{loadPyramid(f, 2)}
		}
		return &wavelet{loadPyramid(f, 1), f.List("bands", modelfmt.Any, int(preprocess.Approximation), int(preprocess.Diagonal))}
	}
}

// pyramid is a wavelet transform of several levels.
type pyramid struct {
	basis  preprocess.Wavelet
	levels int
}

func loadPyramid(f *modelfmt.Fields, fewestLevels int) pyramid {
	return pyramid{preprocess.Wavelet(f.Int("moments", 1, int(preprocess.MaxWavelet))), f.Int("levels", fewestLevels, MaxWaveletLevels)}
}

func (p pyramid) halve(in Shape) Shape { return Shape{in.C, p.basis.Side(in.H), p.basis.Side(in.W)} }

// top is the shape of some bands of the last level.
func (p pyramid) top(in Shape, bands int) (Shape, error) {
	err := needPicture(in, max(1<<p.levels, 2*int(p.basis)))
	for range p.levels {
		in = p.halve(in)
	}
	in.C *= bands
	return in, err
}

// approximate returns a picture's approximation some levels up.
func (p pyramid) approximate(picture Batch, levels int, scratch []float32, w *Workspace) Batch {
	for range levels {
		smaller := w.batch(p.halve(picture.Shape), 1)
		p.basis.BandTo(smaller.Planes(0), picture.Planes(0), preprocess.Approximation, scratch)
		picture = smaller
	}
	return picture
}

// wavelet gives some bands of the transform's last level, as channels.
type wavelet struct {
	pyramid
	bands []int
}

func (s *wavelet) shape(in Shape) (Shape, error) { return s.top(in, len(s.bands)) }

func (s *wavelet) run(dst, src Batch, w *Workspace) error {
	scratch := w.floats(s.basis.ScratchLen(src.W))
	mark := w.used
	for i := range src.N {
		w.used = mark
		picture := s.approximate(src.Slice(i, i+1), s.levels-1, scratch, w)
		out := Batch{s.halve(picture.Shape), len(s.bands), dst.Row(i)}
		for j, band := range s.bands {
			s.basis.BandTo(out.Planes(j), picture.Planes(0), preprocess.Band(band), scratch)
		}
	}
	return nil
}

// waveletEnergy says how much edge of each size, direction and sign lies around each place. For each level
// but the last, it approximates the positive and the negative parts of the three details up to the last
// level, and takes the square root. A small shift changes the details themselves much, and this little.
type waveletEnergy struct{ pyramid }

const detailParts = 6

func (s *waveletEnergy) shape(in Shape) (Shape, error) { return s.top(in, detailParts*(s.levels-1)) }

func (s *waveletEnergy) run(dst, src Batch, w *Workspace) error {
	scratch := w.floats(s.basis.ScratchLen(src.W))
	mark := w.used
	for i := range src.N {
		w.used = mark
		picture, out := src.Slice(i, i+1), dst.Row(i)
		for above := s.levels - 1; above > 0; above-- {
			parts := w.batch(s.halve(picture.Shape), detailParts)
			for j, band := range [...]preprocess.Band{preprocess.Horizontal, preprocess.Vertical, preprocess.Diagonal} {
				s.basis.BandTo(parts.Planes(2*j), picture.Planes(0), band, scratch)
				copy(parts.Row(2*j+1), parts.Row(2*j))
				kernel.Scale(parts.Row(2*j+1), -1)
			}
			kernel.Clamp(parts.Data, 0, math.MaxFloat32)
			parts.C, parts.N = parts.C*detailParts, 1
			out = out[copy(out, s.approximate(parts, above, scratch, w).Data):]
			picture = s.approximate(picture, 1, scratch, w)
		}
	}
	kernel.Clamp(dst.Data, 0, math.MaxFloat32) // filters longer than Haar's have negative taps
	kernel.Scale(dst.Data, 255)                // so that the result has a picture's range
	kernel.Sqrt(dst.Data)
	return nil
}
