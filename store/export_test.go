package store

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"facerec/internal/hint"
	"facerec/internal/testenv"
)

func exported(g *Gallery, passphrase string, names ...string) []byte {
	var out bytes.Buffer
	testenv.Must(g.Export(&out, passphrase, names...))
	return out.Bytes()
}

func unbound(t testing.TB) *Gallery {
	return testenv.Must(Open(filepath.Join(t.TempDir(), "g.db"), Options{}))
}

func withPassphrase(passphrase string) ImportOptions {
	return ImportOptions{Passphrase: func() (string, error) { return passphrase, nil }}
}

func TestEncryptedExport(t *testing.T) {
	if testing.Short() {
		t.Skip("scrypt is slow by design")
	}
	names := numbered("person", 150)
	backup, g := exported(newGallery(t, names...), "correct horse"), unbound(t)
	if bytes.Contains(backup, []byte("person-")) {
		t.Error("the export is not encrypted")
	}
	if _, err := g.Import(bytes.NewReader(backup), withPassphrase("wrong")); !errors.Is(err, ErrKey) {
		t.Errorf("a wrong passphrase: %v", err)
	}
	if _, err := g.Import(bytes.NewReader(backup[:len(backup)-1]), withPassphrase("correct horse")); !errors.Is(err, ErrDamaged) {
		t.Errorf("a byte short: %v", err)
	}
	costly := bytes.Replace(backup, []byte(" 16\n"), []byte(" 30\n"), 1)
	if _, err := g.Import(bytes.NewReader(costly), withPassphrase("correct horse")); err == nil || !strings.Contains(err.Error(), "work factor") {
		t.Errorf("a terabyte of scrypt: %v", err)
	}
	expectNames(t, g.path)
	testenv.Must(g.Import(bytes.NewReader(backup), withPassphrase("correct horse")))
	expectNames(t, g.path, names...)
}

func TestImportSettlesConflicts(t *testing.T) {
	source := newGallery(t, "ada", "bob", "eve")
	check(t, source.Update(func(tx *Tx) error { return tx.Amend("bob", Details{Note: new("new")}) }))
	backup := exported(source, "")
	for conflict, want := range map[Conflict]Imported{Refuse: {}, Replace: {1, 1, 1}, Keep: {1, 0, 2}} {
		g := newGallery(t, "ada", "bob")
		got, err := g.Import(bytes.NewReader(backup), ImportOptions{Conflict: conflict})
		if got != want || errors.Is(err, ErrNameTaken) != (conflict == Refuse) {
			t.Errorf("conflict %d: %+v, %v", conflict, got, err)
		}
		if replaced := bytes.Contains(exported(g, "", "BOB"), []byte(`"note":"new"`)); replaced != (conflict == Replace) {
			t.Errorf("conflict %d: replaced is %v", conflict, replaced)
		}
	}

	other := testenv.Must(Open(filepath.Join(t.TempDir(), "g.db"), Options{Model: Model{"other", 128}}))
	if _, err := other.Import(bytes.NewReader(backup), ImportOptions{}); !errors.Is(err, ErrOtherModel) {
		t.Errorf("another model: %v", err)
	}
}

func TestADamagedExportImportsNobody(t *testing.T) {
	backup, g := bytes.TrimSpace(testenv.Must(os.ReadFile("testdata/v1.jsonl"))), unbound(t)
	refused := func(what string, data []byte) {
		t.Helper()
		if _, err := g.Import(bytes.NewReader(data), ImportOptions{}); hint.Of(err) == "" {
			t.Fatalf("%s: %v", what, err)
		}
		expectNames(t, g.path)
	}
	for i := 0; i < len(backup); i += effort(17, 1, 1) {
		refused("cut", backup[:i])
		flipped := slices.Clone(backup)
		flipped[i] ^= 1 << (i % 5) // not the bit of case, which JSON's keys ignore
		refused("flipped", flipped)
	}
	edited := regexp.MustCompile(`,"sha256":"\w+"`).ReplaceAllString(string(backup), "")
	for old, wrong := range map[string]string{
		`"dim":4`: `"dim":2000000000`, `"version":1`: `"version":2`, `"expires"`: `"expiry"`, "李雷": "ADA", "Ada": "spoof",
		`"people":3}`: "\"people\":3}\n{}", `"photos":1`: `"photos":-1`, `"note":"`: `"note":"` + strings.Repeat("x", maxExportLine),
	} {
		refused(old, []byte(strings.Replace(edited, old, wrong, 1)))
	}
	testenv.Must(g.Import(strings.NewReader(edited), ImportOptions{}))
}

func TestImportReadsWhatEditorsSave(t *testing.T) {
	clean := testenv.Must(os.ReadFile("testdata/v1.jsonl"))
	windows := bytes.ReplaceAll(clean, []byte("\n"), []byte(" \r\n\r\n"))
	utf16 := testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(windows))
	for i, data := range [][]byte{windows, append([]byte("\ufeff"), clean...), utf16} {
		g := unbound(t)
		if testenv.Must(g.Import(bytes.NewReader(data), ImportOptions{})); !bytes.Equal(exported(g, ""), clean) {
			t.Errorf("form %d reads differently", i)
		}
	}
}

var writeGolden = flag.Bool("write-golden", false, "write testdata's files anew, for a new format version only")

// TestVersion1 opens the committed files whole. Galleries in the field are like them, so they never change.
func TestVersion1(t *testing.T) {
	const passphrase = "version one"
	model, enrolled := Model{"golden-model", 4}, time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	want := []Person{
		{Entry{"Ada", "consent form 114\nsigned", enrolled, time.Time{}, 3}, []float32{0.5, -0.5, 0.5, 0.5}, 2.75, []Fingerprint{1, 2, 1 << 63}},
		{Entry{"José", "", enrolled, enrolled.AddDate(20, 0, 0), 1}, []float32{0.6, 0, -0.8, 0}, 1, []Fingerprint{4}},
		{Entry{"李雷", "", enrolled, time.Time{}, 1}, []float32{0, 0, 0, 1}, 1, nil},
	}
	if *writeGolden {
		g := testenv.Must(Open("testdata/v1.db", Options{Model: model, Now: func() time.Time { return enrolled }}))
		check(t, enrol(g, "removed"))
		check(t, g.Update(func(tx *Tx) error {
			return errors.Join(tx.Put(want[0]), tx.Put(want[1]), tx.Put(want[2]), tx.Remove("removed"))
		}))
		check(t, os.WriteFile("testdata/v1.jsonl", exported(g, ""), 0o644))
		check(t, os.WriteFile("testdata/v1.age", exported(g, passphrase), 0o644))
	}
	folder := t.TempDir()
	check(t, os.CopyFS(folder, os.DirFS("testdata")))
	for _, name := range []string{"v1.db", "v1.jsonl", "v1.age"} {
		g := unbound(t)
		switch path := filepath.Join(folder, name); {
		case name == "v1.db":
			g = testenv.Must(Open(path, Options{}))
		case name == "v1.age" && testing.Short():
			continue
		default:
			testenv.Must(g.Import(bytes.NewReader(testenv.Must(os.ReadFile(path))), withPassphrase(passphrase)))
		}
		check(t, g.Check())
		check(t, g.Update(func(tx *Tx) error {
			var got []Person
			for _, entry := range tx.All() {
				got = append(got, testenv.Must(tx.Get(entry.Name)))
				if p := &got[len(got)-1]; len(p.Fingerprints) == 0 {
					p.Fingerprints = nil
				}
			}
			if tx.Model() != model || !reflect.DeepEqual(got, want) {
				t.Errorf("%s holds %v: %+v", name, tx.Model(), got)
			}
			return nil
		}))
		if !bytes.Equal(exported(g, ""), testenv.Must(os.ReadFile("testdata/v1.jsonl"))) {
			t.Errorf("%s exports differently", name)
		}
		check(t, enrol(g, "new"))
	}
}

// FuzzImport checks that whatever the parser accepts reads back the same from a block.
func FuzzImport(f *testing.F) {
	plain := testenv.Must(os.ReadFile("testdata/v1.jsonl"))
	f.Add(plain)
	f.Add(regexp.MustCompile(`,"sha256":"\w+"`).ReplaceAll(plain, nil))
	f.Add(bytes.Replace(testenv.Must(os.ReadFile("testdata/v1.age")), []byte(" 16\n"), []byte(" 1\n"), 1))
	f.Add([]byte("-----BEGIN AGE ENCRYPTED FILE-----\nYWdl\n-----END AGE ENCRYPTED FILE-----\n"))
	costly := regexp.MustCompile(` 1[0-8]\n|^-----[^\x00]{120}`)
	f.Fuzz(func(t *testing.T, data []byte) {
		if costly.Match(data) {
			t.Skip("scrypt would take the fuzzer's time")
		}
		in, err := openExport(bytes.NewReader(data), withPassphrase("p"))
		for err == nil {
			var p *Person
			if p, err = in.next(); p == nil {
				break
			}
			same := false
			if records, ok := new(blockDecoder).decode(encodeBlock(nil, []*Person{p}), in.model.Dim); ok {
				same = p.sameAs(records[0].person())
			}
			if again, err := CleanName(p.Name); !same || err != nil || again != p.Name {
				t.Fatalf("%+v does not read back", p)
			}
		}
		if err != nil && hint.Of(err) == "" {
			t.Fatalf("no hint for: %v", err)
		}
	})
}
