package store

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"facerec/internal/testenv"
)

func layoutOf(t testing.TB, path string) *layout {
	file := testenv.Must(os.Open(path))
	t.Cleanup(func() { _ = file.Close() })
	return testenv.Must(walk(file))
}

// sealedBlocks returns the ciphertext of each block in the file.
func sealedBlocks(t testing.TB, path string) (blocks [][]byte) {
	l := layoutOf(t, path)
	for key, value := range l.values {
		if key[0] == 'b' {
			blocks = append(blocks, testenv.Must(l.read(nil, value)))
		}
	}
	return blocks
}

// expectOnlyLiveBlocks checks that the file is zero outside the current people's pages, save for
// earlier lists of free pages.
func expectOnlyLiveBlocks(t *testing.T, g *Gallery) {
	t.Helper()
	l, data := layoutOf(t, g.path), testenv.Must(os.ReadFile(g.path))
	if len(l.values) != len(g.manifest.blocks)+2 || !l.settled() {
		t.Fatalf("%d values for %d blocks; settled: %v", len(l.values), len(g.manifest.blocks), l.settled())
	}
	for page, used := range l.used {
		if head := data[page*pageSize:]; !used && le.Uint64(head) == uint64(page) && le.Uint16(head[8:]) == freelistPage {
			_, _, _ = l.claim(uint64(page))
		}
	}
	for page, contents := range slices.Collect(slices.Chunk(data, pageSize)) {
		if (page >= len(l.used) || !l.used[page]) && bytes.Count(contents, []byte{0}) != len(contents) {
			t.Fatalf("unused page %d is not zero", page)
		}
	}
}

// holdsAPiece reports whether any aligned 16 bytes of secret occur in data.
func holdsAPiece(data, secret []byte) bool {
	for start := 0; start+16 <= len(secret); start += max(16, len(secret)/40) {
		if bytes.Contains(data, secret[start:start+16]) {
			return true
		}
	}
	return false
}

func TestNothingCanBeReadFromTheFile(t *testing.T) {
	g := newGallery(t, "Ada Lovelace")
	check(t, g.Update(func(tx *Tx) error { return tx.Amend("Ada Lovelace", Details{Note: new("consent form 114")}) }))
	data := testenv.Must(os.ReadFile(g.path))
	if lower := bytes.ToLower(data); bytes.Contains(lower, []byte("lovelace")) || bytes.Contains(lower, []byte("consent")) {
		t.Error("the name or the note is in the clear")
	}
	template := appendFloats(nil, face("Ada Lovelace", 128))
	if holdsAPiece(data, template) {
		t.Error("the template is in the clear")
	}
	if plain := testenv.Must(g.aead.Open(nil, nil, sealedBlocks(t, g.path)[0], blockLabel(0))); !holdsAPiece(plain, template) {
		t.Error("the search would not have found the template")
	}
}

func TestRemovalErasesEveryCopy(t *testing.T) {
	g := newGallery(t, numbered("p", effort(70, 400, 400))...)
	// Every sealing of a block that ever held Ada, through changes to her and to her neighbours.
	var copies [][]byte
	for _, change := range []func(*Tx) error{
		func(tx *Tx) error { return tx.Put(person("ada", 128)) },
		func(tx *Tx) error { return tx.Put(person("bob", 128)) },
		func(tx *Tx) error { return tx.Amend("ada", Details{Note: new("a note")}) },
		func(tx *Tx) error { return tx.Remove("p-000003") },
	} {
		check(t, g.Update(change))
		data := testenv.Must(os.ReadFile(g.path))
		for _, sealed := range sealedBlocks(t, g.path) {
			plain, _ := g.aead.Open(nil, nil, sealed, blockLabel(len(g.manifest.blocks)-1))
			if bytes.Contains(plain, appendFloats(nil, face("ada", 128))) && holdsAPiece(data, sealed) {
				copies = append(copies, sealed)
			}
		}
	}
	if len(copies) != 4 {
		t.Fatalf("found Ada %d times in 4 states", len(copies))
	}
	check(t, remove(g, "ada"))
	data := testenv.Must(os.ReadFile(g.path))
	for i, sealed := range copies {
		if holdsAPiece(data, sealed) {
			t.Errorf("copy %d remains", i)
		}
	}
	expectOnlyLiveBlocks(t, g)
}

func TestARefusedCrowdLeavesNothing(t *testing.T) {
	options, refused := Options{Model: Model{"m", 4}}, errors.New("refused")
	for _, first := range [][]string{nil, {"ada"}} {
		m := testenv.Must(openMirror(t.TempDir()+"/g.db", options))
		check(t, enrol(m.Gallery, first...))
		err := m.Update(func(tx *Tx) error {
			for _, name := range numbered("p", crowd) {
				check(t, tx.Put(person(name, 4)))
			}
			// This one's block has been written and dropped from memory.
			check(t, tx.Amend("p-000100", Details{Note: new("again")}))
			return refused
		})
		if names := testenv.Must(m.names()); !errors.Is(err, refused) || !slices.Equal(names, first) {
			t.Fatalf("%d people after %v", len(names), err)
		}
		if first != nil {
			expectOnlyLiveBlocks(t, m.Gallery)
		}
		check(t, enrol(m.Gallery, "bob"))
		expectNames(t, m.path, append(first, "bob")...)
	}
}
