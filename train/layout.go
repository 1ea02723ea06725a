package train

import (
	"context"
	"slices"

	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

const (
	layoutSteps = "grey,resize:40x48,tantriggs,lbp:2:4:grid=5x6,svm"
	layoutCells = 5 * 6
	// Below leastShared, pictures have no layout in common. Cropped faces share over 0.1, and textures
	// up to 0.04, from their borders.
	leastShared = 0.05
	// typicalShare is the part of the usual agreement with the layout that a picture must reach.
	typicalShare = 0.55
)

// commonLayout returns a stage that tells whether a picture's edges lie as those of the training
// pictures do: across at the eyes and the mouth, say. It is nil where they have no common layout.
func commonLayout(ctx context.Context, input modelfmt.Input, paths []string, classes []int) (*modelfmt.Stage, error) {
	sample, picked := &Dataset{Input: input}, []int(nil)
	for i, n := 0, min(len(paths), 200); i < n; i++ {
		sample.Paths, picked = append(sample.Paths, paths[i*len(paths)/n]), append(picked, classes[i*len(paths)/n])
	}
	pipeline, err := ParsePipeline(layoutSteps)
	if err != nil {
		return nil, err
	}
	f, err := fixedFront(input, nil, pipeline.steps)
	if err != nil {
		return nil, err
	}
	layouts, err := f.extract(fit.Observe(ctx, nil), sample)
	if err != nil {
		return nil, err
	}
	x := layouts.x
	dropOverallTexture(x)
	usual := agreementAcrossClasses(x, fit.Pick(picked, layouts.usable))
	if !(usual > leastShared*kernel.Dot(x.Data, x.Data)/float32(x.Rows)) {
		return nil, nil
	}
	mean := fit.Mean(x)
	kernel.Scale(mean, 1/usual)
	return &modelfmt.Stage{
		Kind: "typical", Numbers: map[string]float64{"threshold": typicalShare},
		Parts: append(f.model.Stages, fit.Linear{Weights: kernel.View(1, len(mean), mean)}.Stage()),
	}, nil
}

// dropOverallTexture takes from each cell's histogram the mean of all cells, which leaves what lies where.
func dropOverallTexture(x fit.Matrix) {
	const bins = 59
	for grid := range slices.Chunk(x.Data[:x.Rows*x.Cols], layoutCells*bins) {
		cells := kernel.View(layoutCells, bins, grid)
		copy(grid, fit.Centered(cells, fit.Mean(cells)).Data)
	}
}

// agreementAcrossClasses is the mean dot product of two samples of different classes.
func agreementAcrossClasses(x fit.Matrix, classes []int) float32 {
	var sum, pairs float32
	for i := range x.Rows {
		for j := range i {
			if classes[i] != classes[j] {
				sum, pairs = sum+kernel.Dot(x.Row(i), x.Row(j)), pairs+1
			}
		}
	}
	return sum / pairs
}
