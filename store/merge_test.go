package store

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"facerec/internal/testenv"
)

func TestAnImportKnowsSomebodyWhoWasRenamed(t *testing.T) {
	for conflict, want := range map[Conflict][]string{Refuse: {"Ada L"}, Keep: {"Ada L", "bob"}, Replace: {"ada", "bob"}} {
		// Bob was enrolled from the same photo, where he stands beside Ada.
		g, bob := newGallery(t, "ada"), person("bob", testModel.Dim)
		bob.Fingerprints = person("ada", testModel.Dim).Fingerprints
		check(t, g.Update(func(tx *Tx) error { return tx.Put(bob) }))
		var backup bytes.Buffer
		testenv.Must(g.Export(&backup, ""))
		check(t, g.Update(func(tx *Tx) error { return errors.Join(tx.Rename("ada", "Ada L"), tx.Remove("bob")) }))

		_, err := g.Import(&backup, ImportOptions{Conflict: conflict})
		if errors.Is(err, ErrNameTaken) != (conflict == Refuse) {
			t.Errorf("conflict %d: %v", conflict, err)
		}
		var names []string
		check(t, g.View(func(v *View) error {
			for _, p := range v.List() {
				names = append(names, p.Name)
			}
			return nil
		}))
		if !slices.Equal(names, want) {
			t.Errorf("conflict %d leaves %q, want %q", conflict, names, want)
		}
	}
}
