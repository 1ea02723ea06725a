package infer

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// unitNear returns a unit vector at about the given distance from centre, which may be nil.
func unitNear(random *rand.Rand, dim int, centre []float32, distance float64) []float32 {
	vector, squares := make([]float32, dim), 0.0
	for i := range vector {
		vector[i] = float32(random.NormFloat64() * distance / math.Sqrt(float64(dim)))
		if centre != nil {
			vector[i] += centre[i]
		}
		squares += float64(vector[i]) * float64(vector[i])
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(squares))
	}
	return vector
}

func exactCosine(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func TestIndexAgreesWithFloat64(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, dim := range []int{1, 7, 128, 513, 20_000} {
		// Crowds that bytes cannot tell apart, around a typical, a flat and a spiky vector.
		flat, spike := slices.Repeat([]float32{float32(1 / math.Sqrt(float64(dim)))}, dim), make([]float32, dim)
		spike[0] = -1
		centres := [][]float32{nil, unitNear(random, dim, nil, 1), flat, spike}
		draw := func() []float32 {
			return unitNear(random, dim, centres[random.IntN(len(centres))], math.Pow(10, -3*random.Float64()))
		}
		index, templates := NewIndex(dim), make([][]float32, min(1200, 200_000/dim))
		for range 2 * len(templates) {
			slot := random.IntN(len(templates))
			if templates[slot] = draw(); random.IntN(8) == 0 {
				templates[slot] = nil
			}
			index.Set(slot, templates[slot])
		}
		skip := func(slot int) bool { return slot%5 == 0 }
		for range 12 {
			query, k := draw(), 1+random.IntN(8)
			var want []Hit
			for slot, template := range templates {
				if template == nil || skip(slot) {
					continue
				}
				score := index.Score(slot, query)
				if exact := exactCosine(template, query); math.Abs(float64(score)-exact) > 2e-5 || dim == 128 && math.Abs(float64(score)-exact) > 2e-6 {
					t.Fatalf("%d values: scored %v, want %v", dim, score, exact)
				}
				want = append(want, Hit{slot, score})
			}
			slices.SortStableFunc(want, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
			if got := index.Search(query, k, skip); !slices.Equal(got, want[:min(k, len(want))]) {
				t.Fatalf("%d values: got %v, want %v", dim, got, want[:min(k, len(want))])
			}
		}
	}
}

// The nearer template loses almost half a step in every value when it is rounded to bytes.
func TestIndexSurvivesTheWorstRounding(t *testing.T) {
	const dim = 128
	query, nearer, farther := make([]float32, dim), make([]float32, dim), make([]float32, dim)
	for i := range dim {
		query[i], nearer[i], farther[i] = 0.088, 60.4999/1000, 60.499/1000
	}
	query[0], nearer[0], farther[0] = 0, 0.127, 0.127
	index := NewIndex(dim)
	index.Set(0, farther)
	index.Set(1, nearer)
	if hits := index.Search(query, 1, nil); hits[0].Slot != 1 {
		t.Errorf("got %v", hits)
	}
}

func TestIndexFindsNothingForNothing(t *testing.T) {
	index := NewIndex(2)
	if hits := index.Search([]float32{1, 0}, 2, nil); len(hits) != 0 {
		t.Errorf("an empty index holds %v", hits)
	}
	index.Set(3, []float32{1, 0})
	for _, query := range [][]float32{{0, 0}, {1, float32(math.NaN())}, {float32(math.Inf(-1)), 0}} {
		if hits := index.Search(query, 2, nil); len(hits) != 0 {
			t.Errorf("%v finds %v", query, hits)
		}
	}
}

func TestIndexIsSafeForConcurrentUse(t *testing.T) {
	index := NewIndex(32)
	var users sync.WaitGroup
	for user := range 4 {
		users.Go(func() {
			random := rand.New(rand.NewPCG(uint64(user), 0))
			for slot := user; slot < 600; slot += 4 {
				template := unitNear(random, 32, nil, 1)
				index.Set(slot, template)
				if hits := index.Search(template, 1, nil); hits[0].Slot != slot {
					t.Errorf("slot %d finds %v", slot, hits)
				}
			}
		})
	}
	users.Wait()
}

func BenchmarkIndexSearch(b *testing.B) {
	for _, people := range []int{10, 1000, 100_000} {
		b.Run(strconv.Itoa(people), func(b *testing.B) {
			random, index := rand.New(rand.NewPCG(1, 1)), NewIndex(128)
			for slot := range people {
				index.Set(slot, unitNear(random, 128, nil, 1))
			}
			query := unitNear(random, 128, nil, 1)
			for b.Loop() {
				index.Search(query, 2, nil)
			}
		})
	}
}
