package infer

import (
	"math"
	"slices"
	"sync"

	"facerec/internal/kernel"
)

// Index finds the templates nearest to an embedding, by cosine. Its answers are those of comparing
// with every template in float32, but it reads a quarter of the memory to get them.
//
// A template t is held in 24-bit fixed point, as t = s·(c + f/65536), with a byte c and 16 bits f for
// each value. A search multiplies only the bytes, by the query rounded to q = u·(p + e). As |f| is at
// most 32768 and |c| at most 127,
//
//	t·q ≤ s·u·(c·p + 127·Σ|e| + Σ|q/u|/2),
//
// and only templates whose bound beats the best so far are scored in full.
//
// An Index is safe for concurrent use.
type Index struct {
	dim int
	// stride is dim rounded up to what the kernel takes.
	stride       int
	rowsPerChunk int

	mu sync.RWMutex
	// chunks let the index grow without copying, and so without twice the memory.
	chunks []indexChunk
	// end is one past the highest slot ever set.
	end int
}

type indexChunk struct {
	coarse []int8
	fine   []int16
	// scales holds s for each row, or 0 where the slot is vacant.
	scales []float32
}

// Hit is a template that a search found.
type Hit struct {
	Slot int
	// Score is the cosine.
	Score float32
}

const maxRowsPerChunk = 512

// NewIndex returns an empty index of templates with dim values.
func NewIndex(dim int) *Index {
	stride := (dim + 15) &^ 15
	return &Index{dim: dim, stride: stride, rowsPerChunk: min(max(1<<17/stride, 4), maxRowsPerChunk)}
}

// Reserve makes room for so many slots. Growing a large index slot by slot sets off several garbage collections.
func (x *Index) Reserve(slots int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.reserve(slots)
}

func (x *Index) reserve(slots int) {
	if slots <= len(x.chunks)*x.rowsPerChunk {
		return
	}
	rows, size := x.rowsPerChunk, x.rowsPerChunk*x.stride
	more := (slots+rows-1)/rows - len(x.chunks)
	coarse, fine, scales := kernel.Lasting[int8](more*size), kernel.Lasting[int16](more*size), kernel.Lasting[float32](more*rows)
	for i := range more {
		x.chunks = append(x.chunks, indexChunk{coarse[i*size:][:size], fine[i*size:][:size], scales[i*rows:][:rows]})
	}
}

// Set puts a copy of a unit template into a slot, or vacates the slot if template is nil. Memory
// grows with the highest slot, so number them from 0.
func (x *Index) Set(slot int, template []float32) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.reserve(slot + 1)
	x.end = max(x.end, slot+1)
	chunk, row := &x.chunks[slot/x.rowsPerChunk], slot%x.rowsPerChunk
	chunk.scales[row] = 0
	peak := peakOf(template)
	if peak == 0 {
		return
	}
	x.checkLength(template)
	chunk.scales[row] = peak / 127
	kernel.SplitFixed(chunk.coarse[row*x.stride:], chunk.fine[row*x.stride:], template, 127*65536/peak)
}

// peakOf returns the largest magnitude, or 0 where a value is not finite.
func peakOf(vector []float32) float32 {
	if peak := kernel.MaxMagnitude(vector); peak <= math.MaxFloat32 {
		return peak
	}
	return 0
}

func (x *Index) checkLength(vector []float32) {
	if len(vector) != x.dim {
		panic("infer: a vector's length differs from the index's")
	}
}

// Score returns the cosine of a unit query with the template in a slot, or 0 for a vacant slot.
func (x *Index) Score(slot int, query []float32) float32 {
	x.checkLength(query)
	x.mu.RLock()
	defer x.mu.RUnlock()
	if slot >= x.end {
		return 0
	}
	return x.score(&x.chunks[slot/x.rowsPerChunk], slot%x.rowsPerChunk, query)
}

func (x *Index) score(chunk *indexChunk, row int, query []float32) float32 {
	coarse, fine := chunk.coarse[row*x.stride:][:len(query)], chunk.fine[row*x.stride:][:len(query)]
	var sum float64
	for i, v := range query {
		// The product of two float32s is exact, so fusing it with the sum changes nothing.
		sum += float64(float32(int32(coarse[i])<<16+int32(fine[i]))) * float64(v)
	}
	return float32(sum / 65536 * float64(chunk.scales[row]))
}

// Search returns the k templates nearest to a unit query, best first, and the lower slot first in a
// tie. It leaves out the slots for which skip, if not nil, reports true. A query that is zero or not
// finite finds nothing.
func (x *Index) Search(query []float32, k int, skip func(slot int) bool) []Hit {
	x.checkLength(query)
	scratch := searchScratches.Get().(*searchScratch)
	defer searchScratches.Put(scratch)
	unit, slack := scratch.round(query, x.stride)
	if unit == 0 || k <= 0 {
		return nil
	}
	x.mu.RLock()
	defer x.mu.RUnlock()
	hits := make([]Hit, 0, min(k, x.end)+1)
	// floor is the score to beat, divided by u.
	floor := float32(math.Inf(-1))
	for first := 0; first < x.end; first += x.rowsPerChunk {
		chunk := &x.chunks[first/x.rowsPerChunk]
		dots := scratch.dots[:min(x.rowsPerChunk, x.end-first)]
		kernel.DotBytes(dots, scratch.query, chunk.coarse)
		for row := nextAbove(dots, chunk.scales, 0, slack, floor); row < len(dots); row = nextAbove(dots, chunk.scales, row+1, slack, floor) {
			if chunk.scales[row] == 0 || skip != nil && skip(first+row) {
				continue
			}
			hit, rank := Hit{first + row, x.score(chunk, row, query)}, len(hits)
			for rank > 0 && hits[rank-1].Score < hit.Score {
				rank--
			}
			if hits = slices.Insert(hits, rank, hit); len(hits) >= k {
				hits = hits[:k]
				floor = hits[k-1].Score / unit
			}
		}
	}
	return hits
}

// nextAbove returns the first row, from a given one, whose bound reaches floor. It is apart from Search
// so that its loop stays in registers.
//
//go:noinline
func nextAbove(dots []int32, scales []float32, row int, slack, floor float32) int {
	scales = scales[:len(dots)]
	for ; uint(row) < uint(len(dots)); row++ {
		if scales[row]*(float32(dots[row])+slack) >= floor {
			break
		}
	}
	return row
}

type searchScratch struct {
	query []int16
	dots  [maxRowsPerChunk]int32
}

var searchScratches = sync.Pool{New: func() any { return new(searchScratch) }}

// round sets s.query to p. It returns u, and the two error terms of the bound, summed.
func (s *searchScratch) round(query []float32, stride int) (unit, slack float32) {
	peak := float64(peakOf(query))
	if peak == 0 {
		return 0, 0
	}
	var total, lost float64
	for _, v := range query {
		total += math.Abs(float64(v))
	}
	// p fits 16 bits, and no sum of products overflows 32.
	gain := min(32767/peak, (1<<23)/total)
	s.query = slices.Grow(s.query[:0], stride)[:stride]
	clear(s.query[len(query):])
	for i, v := range query {
		exact := float64(v) * gain
		s.query[i] = int16(math.Round(exact))
		lost += math.Abs(exact - float64(s.query[i]))
	}
	// The last factor covers the rounding of the bound itself in float32, twenty times over.
	return float32(1 / gain), float32((127*lost + total*gain/2) * 1.002)
}
