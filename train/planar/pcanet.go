package planar

import (
	"context"
	"math"
	"math/rand/v2"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
	"facerec/train/subspace"
)

// PCANet is a cascade of filter banks, each the principal components of the patches that reach it.
// The signs of the last bank's responses make a code for each pixel, and blocks of the picture give
// histograms of those (Chan, Jia, Gao, Lu, Zeng and Ma 2015).
type PCANet struct {
	// Filters is the size of each bank, and Side the filters' odd width.
	Filters []int
	Side    int
	// A block is cut to the picture where it is larger. Overlap is the share of it that the next one covers, up to 0.75.
	BlockWidth, BlockHeight int
	Overlap                 float64
}

const (
	// sampleValues bounds the responses from which a bank is fitted, and samplePatches its patches.
	sampleValues  = 1 << 24
	samplePatches = 1 << 17
	maxPatch      = 4096
)

// Fit returns a stage for each bank, and one for the histograms.
func (p PCANet) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	if err := needPictures(data); err != nil {
		return nil, err
	}
	shape := data.Shape
	if min(shape.H, shape.W) < p.Side || shape.C*p.Side*p.Side > maxPatch {
		return nil, hint.Errorf("use a smaller filter=", "filters of %dx%d don't suit pictures of %v", p.Side, p.Side, shape)
	}
	maps := 1
	for _, count := range p.Filters[:len(p.Filters)-1] {
		maps *= count
	}
	random := data.Rand(0)
	sample := data.Subset(random.Perm(data.X.Rows)[:min(data.X.Rows, max(1, sampleValues/maps/shape.Len()))])
	sample.Unlabeled = fit.Matrix{}
	// Responses below this are rounding errors of the products.
	floor := 1e-5 * peak(sample.X.Data)

	var stages []modelfmt.Stage
	depth, bits := shape.C, 0
	for i, count := range p.Filters {
		if i > 0 {
			var err error
			if sample, err = sample.Apply(ctx, stages[i-1]); err != nil {
				return nil, err
			}
			depth = 1
		}
		spectrum, err := subspace.Leading(ctx, p.patchScatter(sample, depth, random), subspace.Size{Dims: count})
		if err != nil {
			return nil, err
		}
		if bits = len(spectrum.Values); bits < count {
			fit.Notef(ctx, "pcanet's bank %d has %d filters, all that its patches span", i+1, bits)
		}
		stages = append(stages, modelfmt.Stage{Kind: "filters", Tensors: map[string]*modelfmt.Tensor{
			"filters": modelfmt.NewTensor(modelfmt.Float32, spectrum.Vectors.Data, bits, depth, p.Side, p.Side),
		}})
	}
	width, height := float64(min(p.BlockWidth, shape.W)), float64(min(p.BlockHeight, shape.H))
	return append(stages, modelfmt.Stage{Kind: "signhist", Numbers: map[string]float64{
		"bits": float64(bits), "floor": floor, "blockWidth": width, "blockHeight": height,
		"stepX": math.Ceil(width * (1 - p.Overlap)), "stepY": math.Ceil(height * (1 - p.Overlap)),
	}}), nil
}

// patchScatter sums the outer products of patches of depth channels, each less its own mean.
// It takes every patch that lies wholly inside a picture or, of too many, a random sample.
func (p PCANet) patchScatter(data fit.Data, depth int, random *rand.Rand) fit.Matrix {
	pictures := infer.Batch{Shape: infer.Shape{C: depth, H: data.Shape.H, W: data.Shape.W}, Data: data.X.Data}
	across, down, size := pictures.W-p.Side+1, pictures.H-p.Side+1, depth*p.Side*p.Side
	all := len(pictures.Data) / pictures.Len() * across * down
	count := min(all, samplePatches)
	scatter, block := kernel.NewMatrix(size, size), kernel.NewMatrix(1024, size)
	for from := 0; from < count; from += block.Rows {
		patches := block.Slice(0, min(block.Rows, count-from))
		for i := range patches.Rows {
			index := from + i
			if count < all {
				index = random.IntN(all)
			}
			picture, top, left := pictures.Planes(index/(across*down)), index/across%down, index%across
			patch := patches.Row(i)
			for line := range depth * p.Side {
				copy(patch[line*p.Side:][:p.Side], picture.Plane(line / p.Side)[(top+line%p.Side)*picture.W+left:])
			}
			removeMean(patch)
		}
		kernel.Gemm(scatter, 1/float32(count), patches, true, patches, false, 1)
	}
	return scatter
}

func removeMean(x []float32) {
	var sum float64
	for _, v := range x {
		sum += float64(v)
	}
	mean := float32(sum / float64(len(x)))
	for i := range x {
		x[i] -= mean
	}
}

func peak(x []float32) float64 {
	var top float32
	for _, v := range x {
		top = max(top, v, -v)
	}
	return float64(top)
}
