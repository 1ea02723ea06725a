package infer

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"facerec/modelfmt"
)

// testdata/faces.py prints the expected values of the first two tests.

func TestAlignmentAgreesWithScikitImage(t *testing.T) {
	landmarks := [5]Point{{310.5, 201}, {402, 222.5}, {341, 268}, {297, 305.5}, {371.5, 324}}
	want := [6]float64{2.55237577, -0.58662648, 243.57908798, 0.58662648, 2.55237577, 47.81576247}
	for i, got := range Alignment(landmarks, 112, 112) {
		if math.Abs(float64(got)-want[i]) > 1e-4 {
			t.Errorf("element %d is %v, want %v", i, got, want[i])
		}
	}
	// Half the size and cut to a portrait, the middle still shows the same point.
	whole, cut := Alignment(landmarks, 112, 112), Alignment(landmarks, 46, 56)
	if a, b := 55.5*(whole[0]+whole[1])+whole[2], 22.5*cut[0]+27.5*cut[1]+cut[2]; math.Abs(float64(a-b)) > 1e-3 || cut[0] != 2*whole[0] {
		t.Errorf("the maps %v and %v disagree", whole, cut)
	}
}

func calibrated() Calibration {
	return (&Model{Spec: &modelfmt.Model{Embedding: &modelfmt.Embedding{
		Impostors: &modelfmt.Impostors{Mean: 0.08, Deviation: 0.11, Rate: 1e-3, PairRate: 1e-5},
	}}}).Calibration()
}

func TestThresholdAgreesWithSciPy(t *testing.T) {
	for _, c := range []struct {
		people     int
		rate, want float64
	}{
		{0, 0, 0.499874}, {1, 0, 0.499874}, {100, 0, 0.499874}, {1000, 0, 0.539093}, {100_000, 1e-3, 0.602664}, {1, 1e-5, 0.572966},
	} {
		if got := calibrated().Threshold(c.people, c.rate); math.Abs(float64(got)-c.want) > 1e-5 {
			t.Errorf("%d people at a rate of %v: %v, want %v", c.people, c.rate, got, c.want)
		}
	}
}

func TestNonsenseThresholdsFailClosed(t *testing.T) {
	none := Calibration{}.For(NewIndex(4))
	for i, got := range []float32{none.Threshold(1, 0), none.SamePerson(), calibrated().Threshold(1, -1), calibrated().Threshold(1, math.NaN())} {
		if !(got > 1) {
			t.Errorf("case %d: a cosine of %v passes", i, got)
		}
	}
}

func TestAGalleryOfSimilarPeopleKeepsTheRate(t *testing.T) {
	const dim, members, strangers, rate = 128, 20, 4000, 0.01
	random := rand.New(rand.NewPCG(1, 2))
	person := func(common []float32, share float32) []float32 {
		v := make([]float32, dim)
		for i := range v {
			v[i] = float32(random.NormFloat64())/float32(math.Sqrt(dim)) + share*common[i]
		}
		Normalize(v)
		return v
	}
	common := person(make([]float32, dim), 0)
	unlike, alike := NewIndex(dim), NewIndex(dim)
	for i := range members {
		unlike.Set(3*i, person(common, 0))
		alike.Set(3*i, person(common, 0.6))
	}
	plain := calibrated().Threshold(members, rate)
	if got := calibrated().For(unlike).Threshold(members, rate); got != plain {
		t.Errorf("unlike people move the threshold from %v to %v", plain, got)
	}
	raised := calibrated().For(alike).Threshold(members, rate)
	before, after := 0, 0
	for range strangers {
		score := alike.Search(person(common, 0.6), 1, nil)[0].Score
		if score >= plain {
			before++
		}
		if score >= raised {
			after++
		}
	}
	if before <= rate*strangers || after > rate*strangers {
		t.Errorf("of %d strangers, %d pass the model's threshold and %d the gallery's", strangers, before, after)
	}
}

func TestCellsVoteOnEachFace(t *testing.T) {
	at := func(score, x, size float32) detection {
		return detection{score: score, w: size, h: size, centre: Point{x, 50}, landmarks: [5]Point{{x, 40}}}
	}
	got := vote([]detection{at(0.6, 300, 40), at(0.9, 100, 40), at(0.9, 104, 40), at(0.55, 110, 40), at(0.7, 100, 12), at(0.8, 145, 40)})
	if want := []detection{at(0.9, 102, 40), at(0.8, 145, 40), at(0.6, 300, 40)}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCellsThatOverflowAreNoFaces(t *testing.T) {
	nan := float32(math.NaN())
	for i, c := range []struct {
		class, size, landmark float32
		want                  int
	}{{1, 1, 0, 1}, {nan, 1, 0, 0}, {1, 1e6, 0, 0}, {1, -1e6, 0, 0}, {1, 1, nan, 0}, {0.03, 1, 0, 0}} {
		cells := appendCells(nil, []float32{c.class}, []float32{1}, []float32{0, 0, c.size, c.size}, slices.Repeat([]float32{c.landmark}, 10), 1, 8)
		if len(cells) != c.want {
			t.Errorf("case %d: got %v", i, cells)
		}
	}
}

func TestEverySmallFaceLiesWholeInATileThatOwnsIt(t *testing.T) {
	const size, scale, n = 4000, 0.4, 3
	half := smallestFace * pyramidStep / scale / 2
	for x := half; x < size-half; x++ {
		whole := false
		for i := range n {
			tile := tileAt(i, n, size, scale)
			whole = whole || tile.owns(float32(x)) && x-half >= float64(tile.from) && x+half <= float64(tile.to)
		}
		if !whole {
			t.Fatalf("a face at %v is cut", x)
		}
	}
}
