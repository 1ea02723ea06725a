package infer

import (
	"math"

	"facerec/internal/kernel"
)

// The kinds of Similarity. With a(x,y) = ‖x‖‖y‖(sin θ + (π-θ)cos θ)/2π, the arc-cosine kernel, they are:
const (
	RBF          = "rbf"           // exp(-γ‖x-y‖²)
	Linear       = "linear"        // x·y
	Polynomial   = "poly"          // (γ x·y + Offset)^Degree
	Sigmoid      = "sigmoid"       // tanh(γ x·y + Offset)
	ArcCos       = "arccos"        // exp(-γ(a(x,x) + a(y,y) - 2a(x,y))): RBF after a stretch of infinite length
	ArcCosLinear = "arccos-linear" // a(x,y): Linear after a stretch of infinite length
)

// Similarities lists the kinds of Similarity.
func Similarities() []string {
	return []string{RBF, Linear, Polynomial, Sigmoid, ArcCos, ArcCosLinear}
}

// Similarity is the kernel function of a support vector machine. The trainer computes it with this code too.
type Similarity struct {
	Kind          string
	Gamma, Offset float32
	Degree        int
	// Origin, unless nil, is taken from every sample first. It keeps float32 exact for data far from zero.
	Origin []float32
}

// Lift turns x into the form that Compare takes, which has one value more: what the kernel needs of x's length.
func (s *Similarity) Lift(dst, x []float32) {
	head := dst[:len(x)]
	copy(head, x)
	if s.Origin != nil {
		kernel.Axpy(head, -1, s.Origin)
	}
	square := min(kernel.Dot(head, head), math.MaxFloat32)
	switch s.Kind {
	case RBF:
		dst[len(x)] = -s.Gamma * square
	case ArcCos, ArcCosLinear:
		dst[len(x)] = float32(math.Sqrt(float64(square)))
		kernel.Scale(head, 1/max(dst[len(x)], 1e-30))
	default:
		dst[len(x)] = 1
	}
}

// Anchors are vectors that samples are compared with.
type Anchors struct {
	*Similarity
	packed        *kernel.Packed
	bias, lengths []float32
}

// Anchors packs n vectors of the given width. The function lifted fills dst with the lifted form of vector i.
func (s *Similarity) Anchors(n, width int, lifted func(dst []float32, i int)) *Anchors {
	a := &Anchors{Similarity: s}
	a.packed = kernel.PackRows(n, width+1, func(dst []float32, i int) {
		lifted(dst, i)
		// The product with a lifted sample gives the whole argument of exp, tanh or the power, or the cosine.
		switch head, last := dst[:width], &dst[width]; s.Kind {
		case RBF:
			kernel.Scale(head, 2*s.Gamma)
			a.bias, *last = append(a.bias, *last), 1
		case ArcCos, ArcCosLinear:
			a.lengths, *last = append(a.lengths, *last), 0
		case Linear:
			*last = 0
		default:
			kernel.Scale(head, s.Gamma)
			*last = s.Offset
		}
	})
	return a
}

// Len is the number of vectors.
func (a *Anchors) Len() int { return a.packed.N() }

// Compare sets dst[i][j] to the similarity of lifted sample i and vector j.
func (a *Anchors) Compare(dst, lifted kernel.Matrix) {
	kernel.Mul(dst, lifted, a.packed, kernel.Epilogue{Bias: a.bias})
	for i := range dst.Rows {
		switch row := dst.Row(i); a.Kind {
		case RBF:
			kernel.Exp(row)
		case Sigmoid:
			kernel.Activate(row, kernel.Tanh)
		case Polynomial:
			raise(row, a.Degree)
		case ArcCosLinear:
			kernel.ArcCosine(row, a.lengths, lifted.Row(i)[lifted.Cols-1], 1, 0)
		case ArcCos:
			kernel.ArcCosine(row, a.lengths, lifted.Row(i)[lifted.Cols-1], 2*a.Gamma, -a.Gamma/2)
			kernel.Exp(row)
		}
	}
}

// Self returns the similarity of a lifted sample with itself.
func (s *Similarity) Self(lifted []float32) float32 {
	head, last := lifted[:len(lifted)-1], lifted[len(lifted)-1]
	switch s.Kind {
	case Linear:
		return kernel.Dot(head, head)
	case Polynomial:
		return float32(math.Pow(float64(s.Gamma*kernel.Dot(head, head)+s.Offset), float64(s.Degree)))
	case Sigmoid:
		return float32(math.Tanh(float64(s.Gamma*kernel.Dot(head, head) + s.Offset)))
	case ArcCosLinear:
		return last * last / 2
	}
	return 1
}

func raise(x []float32, degree int) {
	for i, v := range x {
		for range degree - 1 {
			x[i] *= v
		}
	}
}
