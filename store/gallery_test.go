package store

import (
	"errors"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"facerec/internal/hint"
	"facerec/internal/testenv"
)

// TestRandomChanges plays changes and rollbacks through two handles, against a map.
func TestRandomChanges(t *testing.T) {
	for _, dim := range []int{4, 1500, 9000} {
		path, random := filepath.Join(t.TempDir(), "g.db"), rand.New(rand.NewPCG(7, uint64(dim)))
		options := Options{Model: Model{"m", dim}}
		handles := []*mirror{testenv.Must(openMirror(path, options)), testenv.Must(openMirror(path, options))}
		pool, want, undo := numbered("p", min(300, 300_000/dim)), map[string][]float32{}, errors.New("undo")
		for round := range effort(4, 25, 1000) {
			next := maps.Clone(want)
			err := handles[random.IntN(2)].Update(func(tx *Tx) error {
				for range random.IntN(len(pool) / 2) {
					name, other := pool[random.IntN(len(pool))], pool[random.IntN(len(pool))]
					switch kind := random.IntN(3); {
					case next[name] == nil || kind == 0:
						p := person(other, dim)
						p.Name, next[name] = name, p.Template
						check(t, tx.Put(p))
					case kind == 1 && next[other] == nil:
						check(t, tx.Rename(name, other))
						next[other] = next[name]
						delete(next, name)
					default:
						check(t, tx.Remove(name))
						delete(next, name)
					}
				}
				if random.IntN(4) == 0 {
					return undo
				}
				want = next
				return nil
			})
			if !errors.Is(err, undo) {
				check(t, err)
			}
			for _, m := range []*mirror{handles[random.IntN(2)], testenv.Must(openMirror(path, options))} {
				if got := testenv.Must(m.people()); !maps.EqualFunc(got, want, slices.Equal) {
					t.Fatalf("%d values, round %d: %d people, want %d", dim, round, len(got), len(want))
				}
			}
		}
	}
}

func TestNothingIsCreatedUntilSomebodyIsStored(t *testing.T) {
	folder := t.TempDir()
	g := testenv.Must(Open(filepath.Join(folder, "g.db"), Options{Model: testModel}))
	refused := errors.New("refused")
	if err := g.Update(func(tx *Tx) error { return errors.Join(tx.Put(person("ada", 128)), refused) }); !errors.Is(err, refused) {
		t.Fatal(err)
	}
	check(t, enrol(g))
	expectNames(t, g.path)
	if _, err := BoundModel(g.path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("BoundModel: %v", err)
	}
	if files := testenv.Must(os.ReadDir(folder)); len(files) != 0 {
		t.Fatalf("created %v", files)
	}
	check(t, enrol(g, "ada"))
	files := testenv.Must(os.ReadDir(folder))
	if len(files) != 2 || testenv.Must(files[0].Info()).Mode() != 0o600 || testenv.Must(files[1].Info()).Mode() != 0o600 {
		t.Fatalf("created %v, want a private gallery and key", files)
	}
}

func TestKeys(t *testing.T) {
	g := newGallery(t, "ada")
	keyFile := DefaultKeyFile(g.path)
	key := strings.TrimSpace(string(testenv.Must(os.ReadFile(keyFile))))

	link := filepath.Join(t.TempDir(), "link.db")
	check(t, os.Symlink(g.path, link))
	expectNames(t, link, "ada")

	check(t, os.WriteFile(keyFile, []byte("\ufeff"+key+" \r\n"), 0o600))
	expectNames(t, g.path, "ada")

	for _, wrong := range []string{"", "short", strings.Repeat("0", 64)} {
		check(t, os.WriteFile(keyFile, []byte(wrong), 0o600))
		if _, err := Open(g.path, Options{}); !errors.Is(err, ErrKey) || hint.Of(err) == "" {
			t.Errorf("key %q: %v", wrong, err)
		}
	}

	check(t, os.Remove(keyFile))
	if _, err := Open(g.path, Options{Model: testModel}); !errors.Is(err, ErrKey) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("without a key: %v", err)
	}
	if _, err := os.Stat(keyFile); err == nil {
		t.Error("a new key was made over old data")
	}
	if model := testenv.Must(BoundModel(g.path)); model != testModel {
		t.Errorf("bound to %v", model)
	}
}

func TestAnotherModelIsRefused(t *testing.T) {
	g := newGallery(t, "ada")
	for _, model := range []Model{{"fedcba", 128}, {testModel.ID, 64}} {
		if _, err := Open(g.path, Options{Model: model}); !errors.Is(err, ErrOtherModel) {
			t.Errorf("%v: %v", model, err)
		}
	}
}

func TestOnlyRegularFilesAreGalleries(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	check(t, syscall.Mkfifo(pipe, 0o600))
	for _, path := range []string{t.TempDir(), pipe, ""} {
		if _, err := Open(path, Options{}); hint.Of(err) == "" {
			t.Errorf("%q: %v", path, err)
		}
	}
}

func TestNames(t *testing.T) {
	for _, name := range []string{"", " ", "\u200b", "Unknown", "NO-FACE", " spoof ", "ｅｒｒｏｒ", "un\u200bknown", "a\tb", "a\nb", "\x1b[2J", "a\u202eb", "\xff", strings.Repeat("x", MaxName+1)} {
		if _, err := CleanName(name); !errors.Is(err, ErrInvalid) {
			t.Errorf("%q: %v", name, err)
		}
	}
	g := newGallery(t, "José Strauß", "李雷", "<img src=x>", "help")
	check(t, g.Update(func(tx *Tx) error {
		check(t, tx.Put(person("Jose\u0301 Strauß ", 128)))
		for _, alike := range []string{"josé strauß", "JOSE\u0301 STRAUSS", "José\u00a0 Strauß"} {
			if err := tx.Put(person(alike, 128)); !errors.Is(err, ErrNameTaken) {
				t.Errorf("Put %q: %v", alike, err)
			}
			if err := tx.Rename("help", alike); !errors.Is(err, ErrNameTaken) {
				t.Errorf("Rename to %q: %v", alike, err)
			}
			if got := testenv.Must(tx.Get(alike)).Name; got != "José Strauß" {
				t.Errorf("%q finds %q", alike, got)
			}
		}
		if check(t, tx.Rename("help", "Help")); tx.Len() != 4 || testenv.Must(tx.Get("help")).Name != "Help" {
			t.Error("a change of case made another person")
		}
		return nil
	}))
}

func TestAddPhotoAveragesAndIgnoresRepeats(t *testing.T) {
	var p Person
	for i, embedding := range [][]float32{{1, 0}, {0, 1}, {0.6, 0.8}} {
		if !p.AddPhoto(embedding, Fingerprint(i)) || p.AddPhoto(embedding, Fingerprint(i)) {
			t.Fatalf("photo %d was not added exactly once", i)
		}
	}
	if norm := math.Hypot(1.6, 1.8); p.Photos != 3 || math.Abs(float64(p.Template[0])-1.6/norm)+math.Abs(float64(p.Template[1])-1.8/norm) > 1e-6 {
		t.Errorf("got %+v", p)
	}
	for i := range 2 * MaxFingerprints {
		p.AddPhoto([]float32{1, 0}, Fingerprint(10+i))
	}
	p.Name = "ada"
	check(t, p.clean(2))
}

func TestUnfitPeopleAreRefused(t *testing.T) {
	g := newGallery(t)
	for name, spoil := range map[string]func(*Person){
		"short":     func(p *Person) { p.Template = p.Template[1:] },
		"NaN":       func(p *Person) { p.Template[0] = float32(math.NaN()) },
		"not unit":  func(p *Person) { p.Template[0] = 3 },
		"no photos": func(p *Person) { p.Photos = 0 },
		"long note": func(p *Person) { p.Note = strings.Repeat("x", MaxNote+1) },
	} {
		p := person("ada", 128)
		spoil(&p)
		if err := g.Update(func(tx *Tx) error { return tx.Put(p) }); !errors.Is(err, ErrInvalid) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestExpiry(t *testing.T) {
	start := time.Date(2030, 6, 1, 12, 0, 0, 0, time.UTC)
	now, day := start, 24*time.Hour
	g := testenv.Must(Open(filepath.Join(t.TempDir(), "g.db"), Options{Model: testModel, Now: func() time.Time { return now }}))
	check(t, enrol(g, "epoch", "guest", "staff"))
	check(t, g.Update(func(tx *Tx) error {
		return errors.Join(tx.Amend("guest", Details{Expires: new(start.Add(day))}), tx.Amend("epoch", Details{Expires: new(time.Unix(0, 0))}))
	}))
	expect := func(at time.Time, want string) {
		t.Helper()
		var inForce []string
		now = at
		check(t, g.View(func(v *View) error {
			for slot, entry := range v.All() {
				if !v.Expired(slot) {
					inForce = append(inForce, entry.Name)
				}
			}
			return nil
		}))
		if got := strings.Join(inForce, " "); got != want {
			t.Errorf("at %v: %q are in force, want %q", at, got, want)
		}
	}
	expect(start.Add(-time.Minute), "guest staff")
	expect(start.Add(day-time.Second), "guest staff")
	expect(start.Add(day), "staff")
	expect(start.Add(-day), "staff")
	expect(time.Unix(60, 0), "staff")

	// Writing under the wrong clock neither makes it trusted nor erases the guest.
	check(t, g.Update(func(tx *Tx) error { _, err := tx.Prune(); return err }))
	expect(start.Add(-day), "staff")
	expect(start, "guest staff")

	now = start.AddDate(50, 0, 0)
	check(t, enrol(g, "tom"))
	expect(start, "tom staff")
	check(t, g.Update(func(tx *Tx) error { tx.TrustClock(); return nil }))
	expect(start, "tom guest staff")

	now = start.Add(day)
	check(t, g.Update(func(tx *Tx) error { _, err := tx.Prune(); return err }))
	expectNames(t, g.path, "staff", "tom")
}

func TestADayEndsWhereSummerTimeSkipsMidnight(t *testing.T) {
	havana, err := time.LoadLocation("America/Havana")
	if err != nil {
		t.Skip(err)
	}
	for day, want := range map[string]string{"2024-03-09": "2024-03-10T05:00:00Z", "2024-03-10": "2024-03-11T04:00:00Z"} {
		if got := testenv.Must(ParseExpiry(day, time.Now().In(havana))).Format(time.RFC3339); got != want {
			t.Errorf("%s ends at %s, want %s", day, got, want)
		}
	}
}

func TestParseExpiry(t *testing.T) {
	now := time.Date(2030, 6, 1, 12, 0, 0, 0, time.FixedZone("", 2*60*60))
	for text, want := range map[string]string{
		"2030-06-03":           "2030-06-03T22:00:00Z",
		" 2030-06-03 18:00":    "2030-06-03T16:00:00Z",
		"2030-06-03T18:00:05Z": "2030-06-03T18:00:05Z",
		"90m":                  "2030-06-01T11:30:00Z",
		"2w":                   "2030-06-15T10:00:00Z",
		"Never":                "0001-01-01T00:00:00Z",
		"0001-01-01T00:00:00Z": "1970-01-01T00:00:01Z",
	} {
		if got := testenv.Must(ParseExpiry(text, now)).Format(time.RFC3339); got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{"", "03/06/2030", "2030-02-30", "30", "d", "-1d", "999999999d", "soon", "6M"} {
		if _, err := ParseExpiry(text, now); !errors.Is(err, ErrInvalid) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
