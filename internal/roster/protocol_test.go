package roster

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/internal/testenv"
	"facerec/internal/testenv/doormodel"
	"facerec/preprocess"
)

var protocols = flag.Bool("protocols", false, "run the whole research sets, which takes minutes")

// research examines the pictures of the research sets, each once.
type research struct {
	model  *infer.Model
	photos map[string]Photo
}

// each calls look with every picture, on all threads.
func (r research) each(t *testing.T, paths []string, look func(int, *infer.Session, *preprocess.Frame)) {
	threads := runtime.GOMAXPROCS(0)
	kernel.Parallel(threads, func(first int) {
		session := r.model.NewSession()
		for i := first; i < len(paths); i += threads {
			if frame, err := preprocess.DecodeFile(paths[i]); err != nil {
				t.Error(err)
			} else {
				look(i, session, frame)
			}
		}
	})
}

func (r research) examine(t *testing.T, paths []string) {
	paths = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(path string) bool { return r.photos[path].Source != "" })
	photos := make([]Photo, len(paths))
	r.each(t, paths, func(i int, session *infer.Session, frame *preprocess.Frame) {
		photos[i] = Examine(session, paths[i], frame, 0)
	})
	for _, photo := range photos {
		r.photos[photo.Source] = photo
	}
}

func glob(t *testing.T, parts ...string) []string {
	paths, err := filepath.Glob(filepath.Join(parts...))
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func (r research) door(t *testing.T, set string, size int) Tally {
	trial := Trial{Enrol: 3, GallerySize: size, Rates: []float64{0}}
	var people []Applicant
	for _, folder := range glob(t, testenv.Shared(t, "data/"+set), "*") {
		paths, person := glob(t, folder, "*"), Applicant{Name: filepath.Base(folder)}
		paths = paths[:trial.Needs(len(paths))]
		r.examine(t, paths)
		for _, path := range paths {
			person.Photos = append(person.Photos, r.photos[path])
		}
		people = append(people, person)
	}
	result, err := trial.Run(r.model, people)
	if err != nil {
		t.Fatal(err)
	}
	tally := result.Tallies[0]
	t.Logf("%s, %d members in %d galleries, %d photos refused: %+v", set, result.Members, result.Galleries, len(result.Refused), tally)
	return tally
}

// pairs returns the accuracy on LFW's pairs. Each fold is judged at the best threshold for the others.
func (r research) pairs(t *testing.T) float64 {
	root := testenv.Shared(t, "data/lfw")
	text, err := os.ReadFile(filepath.Join(root, "pairs.txt"))
	if err != nil {
		t.Fatal(err)
	}
	path := func(name, number string) string {
		n, _ := strconv.Atoi(number)
		return filepath.Join(root, name, fmt.Sprintf("%s_%04d.jpg", name, n))
	}
	var paths []string
	for line := range strings.Lines(string(text)) {
		if f := strings.Fields(line); len(f) == 3 {
			paths = append(paths, path(f[0], f[1]), path(f[0], f[2]))
		} else if len(f) == 4 {
			paths = append(paths, path(f[0], f[1]), path(f[2], f[3]))
		}
	}
	r.examine(t, paths)
	const foldSize, steps = 600, 200
	right := make([][steps]int, len(paths)/2/foldSize)
	var total [steps]int
	for i := range len(paths) / 2 {
		a, b := r.photos[paths[2*i]], r.photos[paths[2*i+1]]
		same := filepath.Dir(a.Source) == filepath.Dir(b.Source)
		for step := range steps {
			matched := a.Err == nil && b.Err == nil && kernel.Dot(a.central(), b.central()) >= float32(step)/steps
			right[i/foldSize][step] += one(matched == same)
			total[step] += one(matched == same)
		}
	}
	sum := 0
	for _, fold := range right {
		best := 0
		for step := range steps {
			if total[step]-fold[step] > total[best]-fold[best] {
				best = step
			}
		}
		sum += fold[best]
	}
	return float64(sum) / float64(len(paths)/2)
}

// share returns the share of a set's pictures whose largest face passes a test.
func (r research) share(t *testing.T, set string, passes func(*infer.Session, *preprocess.Frame, infer.Face) bool) float64 {
	paths := glob(t, testenv.Shared(t, "data/"+set), "*", "*")
	passed := make([]bool, len(paths))
	r.each(t, paths, func(i int, session *infer.Session, frame *preprocess.Frame) {
		faces, err := session.Find(frame, 0)
		if err != nil {
			t.Error(err)
		}
		passed[i] = len(faces) > 0 && passes(session, frame, faces[0])
	})
	count := len(slices.DeleteFunc(passed, func(p bool) bool { return !p }))
	t.Logf("%s: %d of %d", set, count, len(paths))
	return float64(count) / float64(len(paths))
}

func TestProtocols(t *testing.T) {
	if !*protocols {
		t.Skip("run `make door-protocols`")
	}
	r := research{doormodel.Open(t), map[string]Photo{}}
	t.Run("liveness", func(t *testing.T) {
		live := func(session *infer.Session, frame *preprocess.Frame, face infer.Face) bool {
			p, err := session.Liveness(frame, face)
			return err == nil && p >= infer.LiveThreshold
		}
		if r.share(t, "nuaa/live", live) < 0.95 || r.share(t, "nuaa/print", live) > 0.01 {
			t.Error("want at least 95% of live frames, and at most 1% of prints")
		}
	})
	t.Run("textures", func(t *testing.T) {
		if r.share(t, "kth-tips", func(*infer.Session, *preprocess.Frame, infer.Face) bool { return true }) > 0 {
			t.Error("found faces")
		}
	})
	t.Run("one camera", func(t *testing.T) {
		for _, set := range []string{"caltech", "orl", "nuaa/live"} {
			for _, size := range []int{0, 2} {
				tally := r.door(t, set, size)
				if tally.Misnamed > 0 || tally.AbsenteesLetIn*1000 > tally.Absentees || set == "caltech" && tally.Missed > 0 {
					t.Error("too many errors")
				}
			}
		}
	})
	t.Run("lfw", func(t *testing.T) {
		for _, size := range []int{0, 50, 10, 1} {
			if tally := r.door(t, "lfw", size); tally.LetIn*1889 > 2*tally.Strangers || tally.Missed*100 > 8*tally.Probes {
				t.Error("want at most 2 of 1,889 strangers let in, and 8% missed")
			}
		}
		accuracy := r.pairs(t)
		if t.Logf("pairs: %.2f%%", 100*accuracy); accuracy < 0.99 {
			t.Error("want 99%")
		}
	})
}
