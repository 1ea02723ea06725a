// Package planar fits principal components that respect a picture's layout: those of its lines (2D-PCA),
// and those of its patches (PCANet).
package planar

import (
	"context"

	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
	"facerec/train/subspace"
)

// PCA2D projects each line of a picture on the leading eigenvectors of the image covariance matrix
//
//	G = mean of (S - S̄)ᵀ·(S - S̄)
//
// (Yang, Zhang, Frangi and Yang 2004). A picture keeps its height and channels, and gets narrower.
type PCA2D struct{ Size subspace.Size }

// Fit returns one stage. For reports it also holds "energy", each axis's share of the variance.
func (p PCA2D) Fit(ctx context.Context, data fit.Data) ([]modelfmt.Stage, error) {
	if err := needPictures(data); err != nil {
		return nil, err
	}
	width, lines := data.Shape.W, data.Shape.C*data.Shape.H
	mean, covariance := fit.Mean(data.X), kernel.NewMatrix(width, width)
	task := fit.Start(ctx, "image covariance", data.X.Rows)
	defer task.Done()
	for from, block := 0, max(1, 2048/lines); from < data.X.Rows; from += block {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		pictures := fit.Centered(data.X.Slice(from, min(from+block, data.X.Rows)), mean)
		stacked := kernel.View(pictures.Rows*lines, width, pictures.Data)
		kernel.Gemm(covariance, 1/float32(data.X.Rows), stacked, true, stacked, false, 1)
		task.Add(pictures.Rows)
	}
	spectrum, err := subspace.Leading(ctx, covariance, p.Size)
	if err != nil {
		return nil, err
	}
	count := len(spectrum.Values)
	if count < p.Size.Dims {
		fit.Notef(ctx, "2dpca:%d keeps %d axes, all that lines of %d values have", p.Size.Dims, count, width)
	}
	projectedMean, energy := kernel.NewMatrix(lines, count), make([]float32, count)
	kernel.Gemm(projectedMean, 1, kernel.View(lines, width, mean), false, spectrum.Vectors, true, 0)
	for i, value := range spectrum.Values {
		energy[i] = float32(value / spectrum.Total)
	}
	return []modelfmt.Stage{{Kind: "2dpca", Tensors: map[string]*modelfmt.Tensor{
		"axes":   modelfmt.NewTensor(modelfmt.Float32, spectrum.Vectors.Data, count, width),
		"mean":   modelfmt.NewTensor(modelfmt.Float32, projectedMean.Data, data.Shape.C, data.Shape.H, count),
		"energy": modelfmt.NewTensor(modelfmt.Float32, energy),
	}}}, nil
}

func needPictures(data fit.Data) error {
	if data.Shape.IsVector() {
		return hint.Errorf("put it before the steps that make vectors; for a table of pixels, start with reshape:WxH",
			"needs pictures, but gets vectors of %d values", data.Shape.C)
	}
	return nil
}
