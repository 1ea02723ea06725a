package infer

import (
	"sync"

	"facerec/internal/kernel"
	"facerec/modelfmt"
)

func init() { loaders["svm"] = loadSVM }

// svm scores classes by support vector machines that share their vectors. With one-vs-one, the vectors come in
// a group for each class, and each has a weight against every other class. With one-vs-rest, they are one group,
// and each has a weight for every class.
type svm struct {
	Similarity
	inputs, classes int
	pairwise        bool
	bias            []float32
	groups          func() []svmGroup
}

// svmGroup is a class's vectors, in runs so short that their similarities to a batch stay in the cache.
type svmGroup []svmRun

type svmRun struct {
	vectors *Anchors
	weights *kernel.Packed
}

const svmRunLength = 128

func loadSVM(f *modelfmt.Fields) stage {
	vectors := f.Tensor("vectors", modelfmt.Any, modelfmt.Any)
	s := &svm{inputs: vectors.Shape[1], classes: f.Int("classes", 2, 1<<15), pairwise: f.Word("multi", "ovo", "ovr") == "ovo"}
	s.Similarity = Similarity{
		Kind: f.Word("kernel", Similarities()...), Gamma: float32(f.Float("gamma")), Offset: float32(f.Float("coef0")),
		Degree: f.Int("degree", 0, 10), Origin: f.Optional("origin", s.inputs),
	}
	f.Require(s.Gamma >= 0 && s.Gamma-s.Gamma == s.Offset-s.Offset, "gamma or coef0 is out of range")
	counts, machines := []int{vectors.Shape[0]}, s.classes
	if s.pairwise {
		counts, machines = f.List("counts", s.classes, 0, vectors.Shape[0]), s.classes*(s.classes-1)/2
	}
	var total int64
	for _, n := range counts {
		total += int64(n)
	}
	f.Require(total == int64(vectors.Shape[0]), "counts add up to %d, not to the %d vectors", total, vectors.Shape[0])
	weights := f.Tensor("weights", vectors.Shape[0], s.sumsInGroup())
	s.bias = f.Tensor("bias", machines).Floats()
	s.groups = sync.OnceValue(func() []svmGroup { return s.pack(vectors, weights, counts) })
	return s
}

func (s *svm) sumsInGroup() int {
	if s.pairwise {
		return s.classes - 1
	}
	return s.classes
}

func (s *svm) pack(vectors, weights *modelfmt.Tensor, counts []int) []svmGroup {
	groups, first := make([]svmGroup, len(counts)), 0
	stored := s.Similarity
	stored.Origin = nil // the file's vectors have it taken off already
	block := kernel.NewMatrix(min(svmRunLength, weights.Shape[0]), s.sumsInGroup())
	for g, count := range counts {
		for end := first + count; first < end; {
			n := min(svmRunLength, end-first)
			for i := range n {
				weights.RowTo(block.Row(i), first+i)
			}
			groups[g] = append(groups[g], svmRun{stored.Anchors(n, s.inputs, func(dst []float32, i int) {
				vectors.RowTo(dst[:s.inputs], first+i)
				stored.Lift(dst, dst[:s.inputs])
			}), kernel.Pack(block.Slice(0, n))})
			first += n
		}
	}
	return groups
}

func (s *svm) shape(in Shape) (Shape, error) { return vectorShape(in, s.inputs, s.classes) }

func (s *svm) run(dst, src Batch, w *Workspace) error {
	groups, width := s.groups(), s.sumsInGroup()
	block := min(src.N, blockRows(int64(len(groups)*width)))
	liftedData, similarData, sumData := w.floats(block*(s.inputs+1)), w.floats(block*svmRunLength), w.floats(block*len(groups)*width)
	margins := w.floats(s.classes)
	for from := 0; from < src.N; from += block {
		n := min(block, src.N-from)
		lifted, sums := kernel.View(n, s.inputs+1, liftedData), kernel.View(n, len(groups)*width, sumData)
		for i := range n {
			s.Lift(lifted.Row(i), src.Row(from+i))
		}
		clear(sums.Data)
		for g, group := range groups {
			part := sums.Columns(g*width, (g+1)*width)
			for _, run := range group {
				similar := kernel.View(n, run.vectors.Len(), similarData)
				run.vectors.Compare(similar, lifted)
				kernel.Mul(part, similar, run.weights, kernel.Epilogue{Add: part})
			}
		}
		for i := range n {
			if scores := dst.Row(from + i); s.pairwise {
				s.vote(scores, margins, sums.Row(i))
			} else {
				copy(scores, sums.Row(i))
				kernel.Axpy(scores, 1, s.bias)
			}
		}
	}
	return nil
}

// vote scores each class by the share of its contests that it wins. Its summed margins break ties,
// squeezed to less than a third of a vote, and the result is kept between 0 and 1.
func (s *svm) vote(scores, margins, sums []float32) {
	clear(scores)
	clear(margins)
	rivals, bias := s.classes-1, s.bias
	for a := range rivals {
		for b := a + 1; b <= rivals; b++ {
			margin, winner := sums[a*rivals+b-1]+sums[b*rivals+a]+bias[b-a-1], b
			if margin > 0 {
				winner = a
			}
			scores[winner]++
			margins[a] += margin
			margins[b] -= margin
		}
		bias = bias[rivals-a:]
	}
	for class, margin := range margins {
		scores[class] = (3*scores[class] + 1 + margin/(1+max(margin, -margin))) / float32(3*rivals+2)
	}
}
