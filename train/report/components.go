package report

import (
	"fmt"
	"image"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/preprocess"
)

// weightRow returns what output i of a linear stage weighs its input by.
func (s step) weightRow(i int) []float32 {
	weights := s.Tensors["weights"]
	row := make([]float32, weights.RowLen())
	weights.RowTo(row, i)
	return row[:s.in.Len()] // 8-bit rows are padded.
}

// pullBack turns weights on a stage's output into weights on its input, leaving out any activation.
// It returns nil for a stage that is not linear.
func (s step) pullBack(weights []float32) []float32 {
	pulled := make([]float32, s.in.Len())
	switch s.Kind {
	case "unit":
		return weights
	case "standardize":
		for i, scale := range s.Tensors["scale"].Floats() {
			pulled[i] = weights[i] * scale
		}
	case "linear":
		for i, w := range weights {
			if w != 0 {
				kernel.Axpy(pulled, w, s.weightRow(i))
			}
		}
	case "2dpca":
		lines, axes := s.in.C*s.in.H, kernel.View(s.out.W, s.in.W, s.Tensors["axes"].Floats())
		kernel.Gemm(kernel.View(lines, s.in.W, pulled), 1, kernel.View(lines, s.out.W, weights), false, axes, false, 0)
	default:
		return nil
	}
	return pulled
}

// asPicture pulls weights on the last step's output back through every linear stage before it.
// It returns nil if they don't reach a picture.
func asPicture(steps []step, weights []float32) image.Image {
	var shape infer.Shape
	for _, s := range slices.Backward(steps) {
		pulled := s.pullBack(weights)
		if pulled == nil {
			break
		}
		weights, shape = pulled, s.in.Shape
	}
	if shape.H < 2 || shape.W < 2 {
		return nil
	}
	return stretched(preprocess.Planes{C: shape.C, H: shape.H, W: shape.W, Data: weights})
}

func (p *Page) components(steps []step) (panels []panel) {
	const mostShown = 16
	for i, s := range steps {
		out := panel{Wide: true, Note: "What each output responds to, traced back to the picture through the linear stages before it."}
		switch {
		case s.Kind == "filters":
			panels = append(panels, p.filterBank(s))
			continue
		case s.Kind != "linear" || strings.HasPrefix(s.name, "stretch"): // Its weights are noise.
			continue
		case s.Lists["visible"] != nil:
			out.Title = "RBM filters"
		case s.Tensors["energy"] != nil:
			out.Title = "Eigenfaces"
		case strings.HasPrefix(s.name, "lda"), strings.HasPrefix(s.name, "mfa"):
			out.Title = "Fisherfaces"
		case s.Words["activation"] != "":
			out.Title = "Hidden units"
		default:
			continue
		}
		out.Title += fmt.Sprintf(" of stage %d, %s", i+1, s.name)
		if mean := s.mean(); mean != nil {
			out.Tiles = append(out.Tiles, p.tile(stretched(mean.Planes(0)), "mean", ""))
		}
		for k := 0; k < s.out.Len() && len(out.Tiles) < mostShown; k++ {
			unit := make([]float32, s.out.Len())
			unit[k] = 1
			picture := asPicture(steps[:i+1], unit)
			if picture == nil && s.Lists["visible"] != nil {
				picture, out.Note = mosaic(s.weightRow(k)), "Each hidden unit's weights, in rows: blue is above zero, and red below."
			} else if picture == nil {
				break
			}
			out.Tiles = append(out.Tiles, p.tile(picture, fmt.Sprint(k+1), ""))
		}
		if len(out.Tiles) > 0 {
			panels = append(panels, out)
		}
	}
	return panels
}

func (p *Page) filterBank(s step) panel {
	out, filters := panel{Title: "Filters of " + s.name, Wide: true}, s.Tensors["filters"]
	for k := range filters.Shape[0] {
		filter := preprocess.NewPlanes(filters.Shape[1], filters.Shape[2], filters.Shape[3])
		filters.RowTo(filter.Data, k)
		out.Tiles = append(out.Tiles, p.tile(stretched(filter), fmt.Sprint(k+1), ""))
	}
	return out
}

// mean returns the mean training picture, which PCA keeps, or nil.
func (s step) mean() *infer.Batch {
	mean := s.Tensors["mean"]
	if s.Kind != "linear" || mean == nil || mean.Len() != s.in.Len() || s.in.IsVector() {
		return nil
	}
	return &infer.Batch{Shape: s.in.Shape, N: 1, Data: mean.Floats()}
}

func (p *Page) energies(steps []step) (panels []panel) {
	for i, s := range steps {
		if s.Tensors["energy"] == nil {
			continue
		}
		kept := plotter.XYs{{}}
		for k, energy := range s.Tensors["energy"].Floats() {
			kept = append(kept, plotter.XY{X: float64(k + 1), Y: kept[k].Y + 100*float64(energy)})
		}
		c, all := p.newChart("components", "variance kept (%)"), kept[len(kept)-1]
		c.line("", kept, blue)
		c.Y.Max = 100
		panels = append(panels, panel{
			Title: fmt.Sprintf("Stage %d, %s", i+1, s.name), Note: fmt.Sprintf("%.0f components keep %.1f%%.", all.X, all.Y), Chart: c.svg(230),
		})
	}
	return panels
}

// rebuilt returns the sample from its first k components, or nil for a stage that can't give it back.
func (s step) rebuilt(k int) []float32 {
	if mean := s.mean(); mean != nil {
		kept := make([]float32, s.out.Len())
		copy(kept[:k], s.out.Data)
		kernel.Axpy(mean.Data, 1, s.pullBack(kept))
		return mean.Data
	}
	if s.Kind != "2dpca" {
		return nil
	}
	kept := s.Tensors["mean"].Floats()
	kernel.Axpy(kept, 1, s.out.Data)
	for line := range slices.Chunk(kept, s.out.W) {
		clear(line[k:])
	}
	return s.pullBack(kept)
}

func (p *Page) reconstructions(steps []step) (panels []panel) {
	for i, s := range steps {
		most := s.out.C
		if s.Kind == "2dpca" {
			most = s.out.W
		}
		if s.rebuilt(most) == nil {
			continue
		}
		out := panel{Title: fmt.Sprintf("Stage %d, %s", i+1, s.name), Wide: true}
		const pictures = 7
		for n, k := 1, 0; n <= pictures && k < most; n++ { // from one component to all, by even ratios
			k = min(max(k+1, int(math.Round(math.Pow(float64(most), float64(n-1)/(pictures-1))))), most)
			picture := infer.Batch{Shape: s.in.Shape, N: 1, Data: s.rebuilt(k)}
			out.Tiles = append(out.Tiles, p.tile(stretched(picture.Planes(0)), fmt.Sprintf("%d of %d", k, most), ""))
		}
		out.Tiles = append(out.Tiles, p.tile(stretched(s.in.Planes(0)), "the stage's input", ""))
		panels = append(panels, out)
	}
	return panels
}
