// Package subspace fits the feature learning layers of "Stretching Deep Architectures": PCA, probabilistic PCA,
// MDS, LDA, marginal Fisher analysis, Sammon mapping and SNE, with within-class whitening and the stretch.
package subspace

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/train/fit"
)

const (
	// denseSide is the largest matrix that is always decomposed whole.
	denseSide = 400
	// powerRounds is the number of times that subspace iteration multiplies its vectors.
	powerRounds = 7
	// roundingNoise is the share of its diagonal below which an eigenvalue of a float32 product counts as zero.
	roundingNoise = 1e-5
)

var (
	errConstant = hint.Errorf("check the data, and the stages before this one", "all samples are the same")
	errOverflow = hint.Errorf("put standardize before it", "the values are too large to square")
)

// Size says how many dimensions to keep: Dims of them or, where Dims is 0, the fewest that hold Share of the energy.
// The zero value keeps all.
type Size struct {
	Dims  int
	Share float64
}

// ParseSize reads a step's next setting, a count such as 128 or a share such as 0.9.
func ParseSize(args *fit.Args, fallback Size) Size {
	if !args.More() {
		return fallback
	}
	v := args.Float("", 1, 0, MaxDims)
	args.Require(v > 0 && (v < 1 || v == math.Trunc(v)), "%g is neither a count of dimensions nor a share between 0 and 1", v)
	if v < 1 {
		return Size{Share: v}
	}
	return Size{Dims: int(v)}
}

// MaxDims is the most dimensions that a layer can be asked for.
const MaxDims = 1 << 16

// count returns how many of the descending values to keep, and whether they were enough.
func (s Size) count(values []float64, total float64) (n int, enough bool) {
	if s.Dims > 0 {
		return min(s.Dims, len(values)), s.Dims <= len(values)
	}
	var sum float64
	for i, v := range values {
		if sum += v; s.Share > 0 && sum >= s.Share*total {
			return i + 1, true
		}
	}
	return len(values), false
}

// Spectrum is the leading part of a symmetric matrix's eigendecomposition.
type Spectrum struct {
	// Values descend, and Vectors has a row of unit length for each.
	Values  []float64
	Vectors fit.Matrix
	// Total is the sum of all eigenvalues, those left out included.
	Total float64
}

func (s Spectrum) first(n int) Spectrum {
	return Spectrum{s.Values[:n], s.Vectors.Slice(0, n), s.Total}
}

// Leading returns the leading eigenvectors of a symmetric positive semi-definite matrix.
// It returns fewer than size asks for where the matrix's rank is lower, and an error where that is zero.
func Leading(ctx context.Context, symmetric fit.Matrix, size Size) (Spectrum, error) {
	return explicit(symmetric).leading(ctx, size)
}

// operator is a symmetric positive semi-definite matrix, which may be too large to form.
type operator struct {
	diagonal []float64
	// times multiplies each row of q by the matrix.
	times func(q fit.Matrix) (fit.Matrix, error)
	whole func() (fit.Matrix, error)
}

func explicit(s fit.Matrix) operator {
	diagonal := make([]float64, s.Rows)
	for i := range diagonal {
		diagonal[i] = float64(s.Row(i)[i])
	}
	return operator{
		diagonal: diagonal,
		times:    func(q fit.Matrix) (fit.Matrix, error) { return product(q, s), nil },
		whole:    func() (fit.Matrix, error) { return s, nil },
	}
}

func (o operator) leading(ctx context.Context, size Size) (Spectrum, error) {
	var total float64
	for _, v := range o.diagonal {
		total += v
	}
	switch {
	case !(total < math.MaxFloat32):
		return Spectrum{}, errOverflow
	case total <= 0:
		return Spectrum{}, errConstant
	}
	side, want := len(o.diagonal), size.Dims
	if want == 0 {
		want = 128
	}
	for ; ; want *= 3 {
		whole := side <= denseSide || 2*oversampled(want) > side || size == Size{}
		s, err := o.decompose(ctx, want, whole)
		if err != nil {
			return Spectrum{}, err
		}
		s.Total = total
		rank := o.rank(s)
		if rank == 0 {
			return Spectrum{}, errConstant
		}
		if n, enough := size.count(s.Values[:rank], total); enough || whole || rank < want {
			return s.first(n), nil
		}
	}
}

func oversampled(want int) int { return want + want/4 + 16 }

func (o operator) decompose(ctx context.Context, want int, whole bool) (Spectrum, error) {
	if !whole {
		return o.iterate(ctx, want)
	}
	s, err := o.whole()
	if err != nil {
		return Spectrum{}, err
	}
	return eigen(s)
}

// rank counts the eigenvalues that stand above rounding noise. The noise of each follows the diagonal
// under its vector, so a column in small units is not lost beside one in large units.
func (o operator) rank(s Spectrum) int {
	for k, value := range s.Values {
		var scale float64
		for j, v := range s.Vectors.Row(k) {
			scale += float64(v*v) * o.diagonal[j]
		}
		if value <= roundingNoise*scale || value <= 1e-14*s.Values[0] {
			return k
		}
	}
	return len(s.Values)
}

// iterate is randomised subspace iteration (Halko, Martinsson and Tropp 2011).
func (o operator) iterate(ctx context.Context, want int) (Spectrum, error) {
	task := fit.Start(ctx, "eigenvectors", powerRounds)
	defer task.Done()
	var q fit.Matrix
	image := gaussian(rand.New(rand.NewPCG(1, 2)), oversampled(want), len(o.diagonal), 1)
	for range powerRounds {
		err := ctx.Err()
		if err == nil {
			q = orthonormal(image)
			image, err = o.times(q)
		}
		if err != nil {
			return Spectrum{}, err
		}
		task.Add(1)
	}
	s, err := eigen(productT(image, q))
	if err != nil {
		return Spectrum{}, err
	}
	s = s.first(min(want, len(s.Values)))
	s.Vectors = product(s.Vectors, q)
	fixSigns(s.Vectors)
	return s, nil
}

// orthonormal overwrites x with an orthonormal basis of its rows, by Gram-Schmidt done twice, in blocks.
// Rows that depend on earlier ones are dropped.
func orthonormal(x fit.Matrix) fit.Matrix {
	const block = 24
	kept := 0
	for from := 0; from < x.Rows; from += block {
		rows := x.Slice(from, min(from+block, x.Rows))
		for i := range rows.Rows {
			normalize(rows.Row(i))
		}
		for _, least := range []float64{1e-6, 0.5} {
			if done := x.Slice(0, kept); kept > 0 && rows.Rows > 0 {
				kernel.Gemm(rows, -1, product(done, transposed(rows)), true, done, false, 1)
			}
			n := 0
			for i := range rows.Rows {
				row := rows.Row(i)
				for j := range n {
					kernel.Axpy(row, -kernel.Dot(row, rows.Row(j)), rows.Row(j))
				}
				if normalize(row) > least {
					copy(rows.Row(n), row)
					n++
				}
			}
			rows = rows.Slice(0, n)
		}
		for i := range rows.Rows {
			copy(x.Row(kept), rows.Row(i))
			kept++
		}
	}
	return x.Slice(0, kept)
}

// eigen decomposes a symmetric matrix whole, in float64.
func eigen(s fit.Matrix) (Spectrum, error) {
	n := s.Rows
	var solver mat.EigenSym
	if !solver.Factorize(widened(s), true) {
		return Spectrum{}, errors.New("the eigenvalues do not converge")
	}
	values, vectors := solver.RawValues(), solver.RawQ()
	out := Spectrum{Values: make([]float64, n), Vectors: kernel.NewMatrix(n, n)}
	for k := range n {
		out.Values[k] = values[n-1-k]
		for j := range n {
			out.Vectors.Row(k)[j] = float32(vectors.At(j, n-1-k))
		}
	}
	fixSigns(out.Vectors)
	return out, nil
}

// fixSigns makes each row's largest element positive, so that every route to a vector gives the same one.
func fixSigns(vectors fit.Matrix) {
	for k := range vectors.Rows {
		var peak float32
		for _, v := range vectors.Row(k) {
			if v*v > peak*peak {
				peak = v
			}
		}
		if peak < 0 {
			kernel.Scale(vectors.Row(k), -1)
		}
	}
}
