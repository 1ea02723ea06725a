package roster

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"facerec/infer"
	"facerec/modelfmt"
	"facerec/store"
)

// rowModel takes rows of dim values as their own embeddings.
func rowModel(t testing.TB, dim int) *infer.Model {
	model, err := infer.New(&modelfmt.Model{
		Input:     modelfmt.Input{Kind: modelfmt.Table, Channels: dim},
		Embedding: &modelfmt.Embedding{ID: "rows"},
	})
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func openAt(t testing.TB, path string, dim int) *Roster {
	r, err := Open(rowModel(t, dim), path, store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func withFace(name string, template ...float32) store.Person {
	return store.Person{Entry: store.Entry{Name: name, Photos: 1}, Template: template, Length: 1}
}

func TestADoorFollowsAnotherWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "g.db")
	door, office := openAt(t, path, 2), openAt(t, path, 2)
	nearest := func(r *Roster) (name string, err error) {
		err = r.View(func(v View) error {
			for _, n := range v.Nearest([]float32{1, 0}, 1) {
				name = n.Name
			}
			return nil
		})
		return name, err
	}
	refused := errors.New("refused")
	for _, step := range []struct {
		change func(View, *store.Tx) error
		want   string
	}{
		{func(View, *store.Tx) error { return nil }, ""},
		{func(_ View, tx *store.Tx) error {
			return errors.Join(tx.Put(withFace("bob", 0, 1)), tx.Put(withFace("ada", 0.8, 0.6)))
		}, "ada"},
		{func(v View, tx *store.Tx) error {
			if err := tx.Put(withFace("eve", 1, 0)); err != nil || v.Nearest([]float32{1, 0}, 1)[0].Name != "eve" {
				t.Errorf("a guard does not see its own transaction: %v", err)
			}
			return refused
		}, "ada"},
		{func(_ View, tx *store.Tx) error { return tx.Rename("ada", "Ada L") }, "Ada L"},
		{func(v View, tx *store.Tx) error {
			err := tx.Amend("ada l", store.Details{Expires: new(time.Now())})
			if n, _ := v.Compare("ada l", []float32{0, 1}); !n.Expired || n.Score < 0.599 || n.Score > 0.601 || !v.NearestOfAll([]float32{1, 0}, 1)[0].Expired {
				t.Errorf("got %+v", n)
			}
			return err
		}, "bob"},
		{func(_ View, tx *store.Tx) error { return tx.Remove("bob") }, ""},
	} {
		if err := office.Update(step.change); err != nil && !errors.Is(err, refused) {
			t.Fatal(err)
		}
		for _, r := range []*Roster{door, office} {
			if got, err := nearest(r); err != nil || got != step.want {
				t.Fatalf("got %q, %v; want %q", got, err, step.want)
			}
		}
	}
	if err := os.Truncate(path, 5000); err != nil {
		t.Fatal(err)
	}
	if _, err := nearest(door); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("a truncated gallery: %v", err)
	}
}
