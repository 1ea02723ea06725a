package roster

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"facerec/store"
)

func randomPerson(random *rand.Rand, name string) store.Person {
	p, embedding := store.Person{Entry: store.Entry{Name: name}}, make([]float32, 128)
	for i := range embedding {
		embedding[i] = float32(random.NormFloat64())
	}
	p.AddPhoto(embedding, store.Fingerprint(random.Uint64()))
	p.Length = 1
	return p
}

func BenchmarkLargeGallery(b *testing.B) {
	must := func(b *testing.B, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	for _, people := range []int{10_000, 100_000} {
		random, path := rand.New(rand.NewPCG(1, 1)), filepath.Join(b.TempDir(), "g.db")
		r := openAt(b, path, 128)
		must(b, r.Update(func(_ View, tx *store.Tx) error {
			for i := range people {
				must(b, tx.Put(randomPerson(random, fmt.Sprint("Person ", i))))
			}
			return nil
		}))
		enrol := func(r *Roster) error {
			p := randomPerson(random, fmt.Sprint("New ", random.Uint64()))
			return r.Update(func(v View, tx *store.Tx) error { v.NearestOfAll(p.Template, 2); return tx.Put(p) })
		}
		run := func(name string, work func() error) {
			b.Run(fmt.Sprint(name, "/", people), func(b *testing.B) {
				for b.Loop() {
					must(b, work())
				}
			})
		}
		query := randomPerson(random, "").Template
		run("open", func() error { openAt(b, path, 128); return nil })
		run("search", func() error { return r.View(func(v View) error { v.Nearest(query, 2); return nil }) })
		run("enrol", func() error { return enrol(r) })
		run("open and enrol", func() error { return enrol(openAt(b, path, 128)) })
		var backup bytes.Buffer
		export := func() error { backup.Reset(); _, err := r.Gallery().Export(&backup, ""); return err }
		run("export", export)
		must(b, export())
		run("import", func() error {
			must(b, os.Remove(path))
			gallery, err := store.Open(path, store.Options{})
			if err == nil {
				_, err = gallery.Import(bytes.NewReader(backup.Bytes()), store.ImportOptions{})
			}
			return err
		})
	}
}
