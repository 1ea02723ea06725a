package infer

import (
	"math"
	"sync"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

func init() { loaders["neighbours"] = loadNeighbours }

// Points are vectors to measure distances to, all in one matrix product. They should be centred near zero.
type Points struct {
	packed  *kernel.Packed
	squares []float32
}

// NewPoints packs n vectors of the given width. The function row fills dst with vector i.
func NewPoints(n, width int, row func(dst []float32, i int)) Points {
	squares := make([]float32, n)
	return Points{kernel.PackRows(n, width, func(dst []float32, i int) {
		row(dst, i)
		squares[i] = kernel.Dot(dst, dst)
		kernel.Scale(dst, -2)
	}), squares}
}

// Distances sets dst[i][j] to the squared distance from row i of x to point j, less that row's squared length.
func (p Points) Distances(dst, x kernel.Matrix) {
	kernel.Mul(dst, x, p.packed, kernel.Epilogue{Bias: p.squares})
}

// Least returns the indices of the k least values, the least first, in dst's memory. It skips +Inf and NaN.
func Least(dst []int, values []float32, k int) []int {
	dst, bound := dst[:0], float32(math.Inf(1))
	for i, v := range values {
		if !(v < bound) {
			continue
		}
		if len(dst) < k {
			dst = append(dst, i)
		}
		at := len(dst) - 1
		for ; at > 0 && values[dst[at-1]] > v; at-- {
			dst[at] = dst[at-1]
		}
		if dst[at] = i; len(dst) == k {
			bound = values[dst[k-1]]
		}
	}
	return dst
}

// neighbours maps a sample to the mean of its nearest training samples' images, weighted by inverse distance.
// It carries a nonlinear embedding, such as Sammon's or SNE, over to new points.
type neighbours struct {
	count          int
	origin         []float32
	points, images *modelfmt.Tensor
	packed         func() Points
}

const mostNeighbours = 64

func loadNeighbours(f *modelfmt.Fields) stage {
	n := &neighbours{count: f.Int("count", 1, mostNeighbours), points: f.Tensor("points", modelfmt.Any, modelfmt.Any)}
	n.images = f.Tensor("images", n.points.Shape[0], modelfmt.Any)
	n.origin = f.Tensor("origin", n.points.Shape[1]).Floats()
	n.packed = sync.OnceValue(func() Points { return NewPoints(n.points.Shape[0], len(n.origin), n.points.RowTo) })
	return n
}

func (n *neighbours) shape(in Shape) (Shape, error) {
	return vectorShape(in, len(n.origin), n.images.Shape[1])
}

func (n *neighbours) run(dst, src Batch, w *Workspace) error {
	width, total := len(n.origin), n.points.Shape[0]
	block := min(src.N, blockRows(int64(total)))
	centredData, distanceData := w.floats(block*width), w.floats(block*total)
	point, image := w.floats(width), w.floats(dst.Len())
	var nearest [mostNeighbours]int
	for from := 0; from < src.N; from += block {
		rows := min(block, src.N-from)
		centred, distances := kernel.View(rows, width, centredData), kernel.View(rows, total, distanceData)
		for i := range rows {
			copy(centred.Row(i), src.Row(from+i))
			kernel.Axpy(centred.Row(i), -1, n.origin)
		}
		n.packed().Distances(distances, centred)
		for i := range rows {
			out, sum := dst.Row(from+i), 0.0
			clear(out)
			for _, j := range Least(nearest[:], distances.Row(i), n.count) {
				// The product ranks the points, but is too coarse to weigh one that is very near.
				n.points.RowTo(point, j)
				kernel.Axpy(point, -1, centred.Row(i))
				weight := 1 / math.Sqrt(min(float64(kernel.Dot(point, point))+1e-40, math.MaxFloat32))
				sum += weight
				n.images.RowTo(image, j)
				kernel.Scale(out, float32(1-weight/sum))
				kernel.Axpy(out, float32(weight/sum), image)
			}
		}
	}
	return nil
}
