package neural

import (
	"fmt"
	"testing"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/train/fit"
)

// BenchmarkTraining runs ten epochs on rows of the size of USPS's.
func BenchmarkTraining(b *testing.B) {
	data := fit.Data{X: kernel.NewMatrix(7291, 256), Shape: infer.Vector(256), Classes: 10}
	randomize(data.X, 16, data.Rand(0))
	for i := range data.X.Rows {
		data.Y = append(data.Y, infer.ArgMax(data.X.Row(i)[:data.Classes]))
	}
	for _, batch := range []int{32, 64, 200} {
		descent := Descent{Epochs: 10, Batch: batch}
		for _, method := range []fit.Fitter{
			BP{Hidden: []int{256}, Training: Training{Descent: descent}},
			HybridBP{Training: Training{Descent: descent}},
			RBM{Hidden: []int{256}, Descent: descent},
		} {
			b.Run(fmt.Sprintf("%T/batch=%d", method, batch), func(b *testing.B) {
				for b.Loop() {
					if _, err := method.Fit(b.Context(), data); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
