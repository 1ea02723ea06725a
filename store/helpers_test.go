package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"facerec/internal/testenv"
)

var testModel = Model{ID: "0123456789abcdef", Dim: 128}

// face returns a unit vector that depends on the name alone.
func face(name string, dim int) []float32 {
	random := rand.New(rand.NewPCG(uint64(FingerprintOf([]byte(name))), 1))
	vector := make([]float32, dim)
	for i := range vector {
		vector[i] = float32(random.IntN(2001) - 1000)
	}
	scale := float32(length(vector))
	for i := range vector {
		vector[i] /= scale
	}
	return vector
}

func person(name string, dim int) Person {
	return Person{Entry{Name: name, Photos: 1}, face(name, dim), 1, []Fingerprint{FingerprintOf([]byte(name))}}
}

func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%06d", prefix, i)
	}
	return names
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newGallery(t testing.TB, names ...string) *Gallery {
	t.Helper()
	g := testenv.Must(Open(filepath.Join(t.TempDir(), "gallery.db"), Options{Model: testModel}))
	check(t, enrol(g, names...))
	return g
}

func enrol(g *Gallery, names ...string) error {
	return g.Update(func(tx *Tx) error {
		for _, name := range names {
			if err := tx.Put(person(name, tx.Model().Dim)); err != nil {
				return err
			}
		}
		return nil
	})
}

func remove(g *Gallery, name string) error {
	return g.Update(func(tx *Tx) error { return tx.Remove(name) })
}

// mirror keeps the templates that a gallery reports, as a search index does.
type mirror struct {
	*Gallery
	templates map[int][]float32
}

func openMirror(path string, options Options) (m *mirror, err error) {
	m = &mirror{templates: map[int][]float32{}}
	options.Observe = func(slot int, template []float32) {
		if m.templates[slot] = slices.Clone(template); template == nil {
			delete(m.templates, slot)
		}
	}
	m.Gallery, err = Open(path, options)
	return m, err
}

// people returns each name's template.
func (m *mirror) people() (map[string][]float32, error) {
	people := map[string][]float32{}
	return people, m.View(func(v *View) error {
		for slot, entry := range v.All() {
			if found, ok := v.Find(entry.Name); !ok || found != slot {
				return fmt.Errorf("%q is listed, but not found", entry.Name)
			}
			people[entry.Name] = m.templates[slot]
		}
		if len(people) != v.Len() || len(people) != len(m.templates) {
			return fmt.Errorf("%d are listed, %d counted and %d observed", len(people), v.Len(), len(m.templates))
		}
		return nil
	})
}

// names returns the sorted names, having checked that each has its own template.
func (m *mirror) names() ([]string, error) {
	people, err := m.people()
	for name, template := range people {
		if err == nil && !slices.Equal(template, face(name, len(template))) {
			err = fmt.Errorf("%q has another's template", name)
		}
	}
	return slices.Sorted(maps.Keys(people)), err
}

// namesAt opens a gallery afresh.
func namesAt(path string) ([]string, error) {
	m, err := openMirror(path, Options{})
	if err != nil {
		return nil, err
	}
	return m.names()
}

func expectNames(t testing.TB, path string, want ...string) {
	t.Helper()
	got, err := namesAt(path)
	check(t, err)
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Fatalf("the gallery holds %d people %.8q, want %d %.8q", len(got), got[:min(len(got), 9)], len(want), want[:min(len(want), 9)])
	}
}

// effort picks the size of a test: for -short, for a normal run, or for `make gallery-long`.
func effort(short, normal, long int) int {
	switch {
	case os.Getenv("FACEREC_LONG") != "":
		return long
	case testing.Short():
		return short
	}
	return normal
}
