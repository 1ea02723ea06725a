package infer

import (
	"facerec/modelfmt"
	"facerec/preprocess"
)

// MaxWaveletLevels is enough to shrink the largest input to a pixel.
const MaxWaveletLevels = 12

func init() {
	loaders["wavelet"] = func(f *modelfmt.Fields) stage {
		return &wavelet{
			basis:  preprocess.Wavelet(f.Int("moments", 1, int(preprocess.MaxWavelet))),
			levels: f.Int("levels", 1, MaxWaveletLevels),
			bands:  f.List("bands", modelfmt.Any, int(preprocess.Approximation), int(preprocess.Diagonal)),
		}
	}
}

// wavelet gives some bands of the transform's last level, as channels.
type wavelet struct {
	basis  preprocess.Wavelet
	levels int
	bands  []int
}

func (s *wavelet) halve(in Shape) Shape { return Shape{in.C, s.basis.Side(in.H), s.basis.Side(in.W)} }

func (s *wavelet) shape(in Shape) (Shape, error) {
	err := needPicture(in, max(1<<s.levels, 2*int(s.basis)))
	for range s.levels {
		in = s.halve(in)
	}
	in.C *= len(s.bands)
	return in, err
}

func (s *wavelet) run(dst, src Batch, w *Workspace) error {
	scratch := w.floats(s.basis.ScratchLen(src.W))
	mark := w.used
	for i := range src.N {
		w.used = mark
		picture := src.Slice(i, i+1)
		for range s.levels - 1 {
			smaller := w.batch(s.halve(picture.Shape), 1)
			s.basis.BandTo(smaller.Planes(0), picture.Planes(0), preprocess.Approximation, scratch)
			picture = smaller
		}
		out := Batch{s.halve(picture.Shape), len(s.bands), dst.Row(i)}
		for j, band := range s.bands {
			s.basis.BandTo(out.Planes(j), picture.Planes(0), preprocess.Band(band), scratch)
		}
	}
	return nil
}
