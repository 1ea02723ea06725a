package train

import (
	"context"
	"math"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/train/fit"
)

func templates(data fit.Data) fit.Matrix {
	sums, unit := kernel.NewMatrix(data.Classes, data.X.Cols), make([]float32, data.X.Cols)
	for row, class := range data.Y {
		copy(unit, data.X.Row(row))
		infer.Normalize(unit)
		kernel.Axpy(sums.Row(class), 1, unit)
	}
	for class := range sums.Rows {
		infer.Normalize(sums.Row(class))
	}
	return sums
}

func knownFaces(data fit.Data, after int, threshold float64) *modelfmt.Known {
	known := &modelfmt.Known{After: after, Metric: "cosine", Threshold: threshold}
	known.Prototypes = modelfmt.NewTensor(modelfmt.Int16, templates(data).Data, data.Classes, data.X.Cols)
	for class := range data.Classes {
		known.Starts = append(known.Starts, class)
	}
	return known
}

// keepBackboneThreshold leaves "unknown" and the gallery to a backbone that is calibrated for faces,
// so that people enrolled with it stay enrolled.
func keepBackboneThreshold(ctx context.Context, model *modelfmt.Model, p *prepared, backbone *modelfmt.Model) error {
	judge, err := infer.New(backbone)
	if err != nil {
		return err
	}
	model.Embedding = backbone.Embedding
	model.Known = knownFaces(p.data, len(p.front.model.Stages), float64(judge.Threshold(p.data.Classes, 0)))
	return ctx.Err()
}

func calibrateFaces(ctx context.Context, model *modelfmt.Model, p *prepared, embedded fit.Data) error {
	model.Known = knownFaces(embedded, model.Embedding.After, 0.5)
	model.Embedding.Impostors = &modelfmt.Impostors{Deviation: math.Sqrt(0.02), Rate: 0.005, PairRate: 0.0005}
	return nil
}
