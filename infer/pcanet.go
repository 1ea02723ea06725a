package infer

import (
	"fmt"
	"math"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

// Limits of PCANet's filter banks.
const (
	MaxPCANetFilters = 12
	MaxPCANetSide    = 15
)

func init() {
	loaders["filters"] = loadFilterBank
	loaders["signhist"] = func(f *modelfmt.Fields) stage {
		s := &signHistogram{bits: f.Int("bits", 1, MaxPCANetFilters), floor: float32(f.Float("floor"))}
		s.blockW, s.blockH = f.Int("blockWidth", 1, MaxSampleValues), f.Int("blockHeight", 1, MaxSampleValues)
		s.stepX, s.stepY = f.Int("stepX", (s.blockW+3)/4, s.blockW), f.Int("stepY", (s.blockH+3)/4, s.blockH)
		return s
	}
}

// filterBank correlates each run of depth channels with every filter. Zeros surround the picture.
type filterBank struct {
	depth, side int
	filters     kernel.Matrix
}

func loadFilterBank(f *modelfmt.Fields) stage {
	filters := f.Tensor("filters", modelfmt.Any, modelfmt.Any, modelfmt.Any, modelfmt.Any)
	b := &filterBank{depth: filters.Shape[1], side: filters.Shape[2]}
	f.Require(filters.Shape[0] <= MaxPCANetFilters && b.side == filters.Shape[3] && b.side%2 == 1 && b.side <= MaxPCANetSide,
		"its filters have the shape %v", filters.Shape)
	b.filters = kernel.View(filters.Shape[0], filters.RowLen(), filters.Floats())
	return b
}

func (b *filterBank) shape(in Shape) (Shape, error) {
	if in.C%b.depth != 0 {
		return Shape{}, fmt.Errorf("takes channels in runs of %d, but gets %d", b.depth, in.C)
	}
	return Shape{in.C / b.depth * b.filters.Rows, in.H, in.W}, needPicture(in, b.side)
}

// run keeps the padding between lines, so that each tap is one long multiply-add.
func (b *filterBank) run(dst, src Batch, w *Workspace) error {
	margin, stride, area := b.side/2, src.W+b.side-1, src.H*src.W
	planeLen := (src.H + b.side - 1) * stride
	padded, sums := w.floats(b.depth*planeLen), w.floats((src.H-1)*stride+src.W)
	clear(padded)
	out := dst.Data
	for in := src.Data; len(in) > 0; in = in[b.depth*area:] {
		for c := range b.depth {
			for y := range src.H {
				copy(padded[c*planeLen+(y+margin)*stride+margin:], in[c*area+y*src.W:][:src.W])
			}
		}
		for i := range b.filters.Rows {
			clear(sums)
			for j, tap := range b.filters.Row(i) {
				c, y, x := j/(b.side*b.side), j/b.side%b.side, j%b.side
				kernel.Axpy(sums, tap, padded[c*planeLen+y*stride+x:][:len(sums)])
			}
			for y := range src.H {
				out = out[copy(out, sums[y*stride:][:src.W]):]
			}
		}
	}
	return nil
}

// signHistogram reads the signs of each run of channels as a binary code, and gives the square roots
// of the codes' shares in each block.
type signHistogram struct {
	bits                         int
	floor                        float32 // a flat patch answers with rounding errors, which must not count as signs
	blockW, blockH, stepX, stepY int
}

func (s *signHistogram) shape(in Shape) (Shape, error) {
	if in.C%s.bits != 0 || in.W < s.blockW || in.H < s.blockH {
		return Shape{}, fmt.Errorf("cannot cut %v into blocks of %dx%dx%d", in, s.blockW, s.blockH, s.bits)
	}
	blocks := int64((in.W-s.blockW)/s.stepX+1) * int64((in.H-s.blockH)/s.stepY+1)
	return Vector(int(min(blocks*int64(in.C/s.bits)<<s.bits, math.MaxInt32))), nil
}

func (s *signHistogram) run(dst, src Batch, w *Workspace) error {
	area, share := src.H*src.W, 1/float32(s.blockW*s.blockH)
	codes, out := kernel.Sized(stateOf[[]uint16](w, s), area), dst.Data
	clear(out)
	for in := src.Data; len(in) > 0; in = in[s.bits*area:] {
		clear(codes)
		for bit := range s.bits {
			for i, v := range in[bit*area:][:len(codes)] {
				codes[i] = codes[i]<<1 | uint16(math.Float32bits(s.floor-v)>>31)
			}
		}
		for top := 0; top+s.blockH <= src.H; top += s.stepY {
			for left := 0; left+s.blockW <= src.W; left += s.stepX {
				for y := top; y < top+s.blockH; y++ {
					for _, code := range codes[y*src.W+left:][:s.blockW] {
						out[code] += share
					}
				}
				out = out[1<<s.bits:]
			}
		}
	}
	kernel.Sqrt(dst.Data)
	return nil
}
