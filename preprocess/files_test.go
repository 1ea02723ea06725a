package preprocess

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func written(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func fileOutcomes(t *testing.T, data []byte) map[int]outcome {
	all := map[int]outcome{}
	for index, e := range ReadFile(written(t, data)) {
		all[index] = outcomeOf(e.Decode())
	}
	return all
}

func TestStillsAndSequences(t *testing.T) {
	jpeg, stereo := sample(t, "baseline.jpg"), sample(t, "stereo.mpo")
	good := outcomeOf(Decode(jpeg))
	for name, c := range map[string]struct {
		data []byte
		want map[int]outcome
	}{
		"MJPEG":               {slices.Concat(jpeg, jpeg, jpeg), map[int]outcome{0: good, 1: good, 2: good}},
		"a broken first half": {slices.Concat(jpeg[:len(jpeg)/2], jpeg), map[int]outcome{0: broken, 1: good}},
		"a stereo pair":       {stereo, map[int]outcome{Still: outcomeOf(Decode(stereo))}},
		"a trailing remark":   {slices.Concat(jpeg, []byte("made with some tool")), map[int]outcome{Still: good}},
		"nothing":             {nil, map[int]outcome{Still: broken}},
	} {
		if got := fileOutcomes(t, c.data); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %x, want %x", name, got, c.want)
		}
	}
}

func TestWalkFindsPicturesAlone(t *testing.T) {
	root, jpeg, text := t.TempDir(), sample(t, "baseline.jpg"), []byte("Photos of 2024\n")
	for name, data := range map[string][]byte{
		"all/B.JPG": jpeg, "all/a b/é.jpeg": jpeg, "all/a b/deep/no extension": jpeg, "all/misnamed.txt": jpeg,
		"all/damaged.png": text, "all/phone": heic, "elsewhere/c.jpg": jpeg,
		"all/.DS_Store": text, "all/._B.JPG": jpeg, "all/Thumbs.db": jpeg, "all/README": text, "all/empty": nil,
		"all/.thumbnails/x.jpg": jpeg, "all/__MACOSX/x.jpg": jpeg, "all/@eaDir/x.jpg": jpeg, "all/form.pdf": []byte("%PDF-1.7"),
	} {
		path := filepath.Join(root, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"a b/loop": "..", "a b/up": "../..", "self": "self", "linked": "../elsewhere", "twice": "../elsewhere", "gone.jpg": "nowhere", "gone": "nowhere",
	} {
		if err := os.Symlink(target, filepath.Join(root, "all", link)); err != nil {
			t.Skip(err)
		}
	}
	var got []string
	for path, err := range Walk(filepath.Join(root, "all")) {
		name, _ := filepath.Rel(filepath.Join(root, "all"), path)
		if err != nil {
			name += " fails"
		}
		got = append(got, filepath.ToSlash(name))
	}
	want := []string{"B.JPG", "a b/deep/no extension", "a b/é.jpeg", "damaged.png", "gone.jpg fails", "linked/c.jpg", "misnamed.txt", "phone"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
