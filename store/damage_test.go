package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"facerec/internal/hint"
	"facerec/internal/testenv"
)

// specimen is a gallery whose last change was a removal, to be damaged in many ways.
type specimen struct {
	*testing.T
	path  string
	data  []byte
	names []string
	// right and refused count the outcomes.
	right, refused int
}

// forSpecimens covers the shapes of bbolt's tree: a bucket inside its parent's page, and one with branches.
func forSpecimens(t *testing.T, test func(*specimen)) {
	for _, people := range []int{1, 400} {
		t.Run(fmt.Sprint(people), func(t *testing.T) {
			s := &specimen{T: t, path: t.TempDir() + "/g.db", names: numbered("p", people)}
			g := testenv.Must(Open(s.path, Options{Model: Model{"m", 4}}))
			check(t, enrol(g, append([]string{"removed"}, s.names...)...))
			check(t, remove(g, "removed"))
			s.data = testenv.Must(os.ReadFile(s.path))
			test(s)
			if t.Logf("%d bytes: %d right answers, %d clean errors", len(s.data), s.right, s.refused); s.refused == 0 {
				t.Error("no damage was ever noticed")
			}
		})
	}
}

// try expects the right answer or a clean error from a damaged file, and no less after writing to it.
func (s *specimen) try(what string, data []byte, write bool) {
	// Truncating to nothing first would make some file systems flush every copy.
	file := testenv.Must(os.OpenFile(s.path, os.O_WRONLY, 0))
	_, err := file.Write(data)
	check(s, errors.Join(err, file.Truncate(int64(len(data))), file.Close()))
	names, err := namesAt(s.path)
	if errors.Is(err, ErrDamaged) && hint.Of(err) != "" {
		s.refused++
		return
	}
	if s.right++; err != nil || !slices.Equal(names, s.names) {
		s.Fatalf("%s: %d people of %d, %v", what, len(names), len(s.names), err)
	}
	if write {
		g := testenv.Must(Open(s.path, Options{}))
		check(s, enrol(g, "new"))
		check(s, g.Check())
		expectNames(s, s.path, append([]string{"new"}, s.names...)...)
	}
}

func TestTruncation(t *testing.T) {
	forSpecimens(t, func(s *specimen) {
		for size := 0; size < len(s.data); size += effort(4096, 128, 1) {
			s.try(fmt.Sprint("cut to ", size), s.data[:size], size%pageSize == 0)
		}
	})
}

func TestZeroedAndSwappedPages(t *testing.T) {
	forSpecimens(t, func(s *specimen) {
		for start := 0; start < len(s.data); start += pageSize {
			data := slices.Clone(s.data)
			clear(data[start : start+pageSize])
			s.try(fmt.Sprint("zeros at ", start), data, true)
			for from := 0; from < len(s.data); from += pageSize * effort(8, 1, 1) {
				copy(data[start:], s.data[from:from+pageSize])
				s.try(fmt.Sprint("a copy of ", from, " at ", start), data, false)
			}
		}
	})
}

func TestFlippedBits(t *testing.T) {
	forSpecimens(t, func(s *specimen) {
		random, l := rand.New(rand.NewPCG(3, 4)), layoutOf(s, s.path)
		flip := func(bit int, write bool) {
			s.data[bit/8] ^= 1 << (bit % 8)
			s.try(fmt.Sprint("bit ", bit), s.data, write)
			s.data[bit/8] ^= 1 << (bit % 8)
		}
		// The heads of pages steer bbolt, so a write follows each flip there that goes unnoticed.
		for page, used := range l.used {
			for bit := 0; used && bit < 8*128; bit += effort(509, 61, 1) {
				flip(8*page*pageSize+bit, true)
			}
		}
		for range effort(20, 500, 50_000) {
			flip(random.IntN(8*len(s.data)), false)
		}
	})
}

func TestALostMetaPageBringsNobodyBack(t *testing.T) {
	for page := range 2 {
		g := newGallery(t, "ada", "bob")
		check(t, remove(g, "ada"))
		data := testenv.Must(os.ReadFile(g.path))
		clear(data[page*pageSize:][:pageSize])
		check(t, os.WriteFile(g.path, data, 0o600))
		expectNames(t, g.path, "bob")
		if err := g.Check(); !errors.Is(err, ErrDamaged) {
			t.Errorf("meta page %d: Check says %v", page, err)
		}
		check(t, enrol(g))
		check(t, g.Check())
	}
}

func TestAnOpenGalleryFailsClosedAndRecovers(t *testing.T) {
	m := testenv.Must(openMirror(newGallery(t, "ada", "bob").path, Options{}))
	intact := testenv.Must(os.ReadFile(m.path))
	flipped := slices.Clone(intact)
	flipped[layoutOf(t, m.path).values[blockKey(0, m.manifest.blocks[0])].offset+40] ^= 1
	for i, data := range [][]byte{nil, intact[:3*pageSize], flipped} {
		check(t, os.WriteFile(m.path, data, 0o600))
		// The kernel's clock may not have ticked since the last write.
		check(t, os.Chtimes(m.path, time.Time{}, time.Unix(int64(i), 0)))
		for range 2 {
			if _, err := m.names(); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage %d: %v", i, err)
			}
		}
		if err := enrol(m.Gallery, "eve"); !errors.Is(err, ErrDamaged) || !slices.Equal(testenv.Must(os.ReadFile(m.path)), data) {
			t.Fatalf("damage %d was written over: %v", i, err)
		}
		check(t, os.WriteFile(m.path, intact, 0o600))
		if names := testenv.Must(m.names()); len(names) != 2 {
			t.Fatalf("after repair %d: %q", i, names)
		}
	}

	check(t, os.Remove(m.path))
	if names := testenv.Must(m.names()); len(names) != 0 {
		t.Errorf("%q outlive their gallery", names)
	}
	check(t, enrol(testenv.Must(Open(m.path, Options{Model: Model{"other", 300}})), "eve"))
	if names := testenv.Must(m.names()); !slices.Equal(names, []string{"eve"}) {
		t.Errorf("the new gallery holds %q", names)
	}
}

func TestANewerFormatIsNamed(t *testing.T) {
	g := newGallery(t, "ada")
	data, at := testenv.Must(os.ReadFile(g.path)), layoutOf(t, g.path).values[headerKey]
	head := data[at.offset:][:at.size]
	le.PutUint32(head, 2)
	le.PutUint32(head[len(head)-4:], crc32.ChecksumIEEE(head[:len(head)-4]))
	check(t, os.WriteFile(g.path, data, 0o600))
	if _, err := Open(g.path, Options{}); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Error(err)
	}
}
