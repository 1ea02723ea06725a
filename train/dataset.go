package train

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/table"
	"facerec/modelfmt"
	"facerec/preprocess"
)

// Dataset is labelled samples: pictures, which are read when they are needed, or a table's rows.
type Dataset struct {
	// Input describes a table's columns. For pictures it has only its Kind.
	Input modelfmt.Input
	// Labels has each sample's class.
	Labels []string
	// Paths has each picture's file, and Values a table's rows back to back.
	Paths  []string
	Values []float32
	// Notes tell of choices that were made in reading. Training passes them to its observer.
	Notes []string
}

// Load reads a folder that has a subfolder of pictures for each class, or a table ("-" is stdin).
// A table's classes are in the column with the name or number given as label, or else in the first.
func Load(path, label string) (*Dataset, error) {
	return load(path, func(r io.Reader) (*table.Table, error) { return table.Read(r, label) })
}

// LoadLike reads more data of the same kind and columns, such as a test set.
func (d *Dataset) LoadLike(path string) (*Dataset, error) {
	mismatch := hint.Errorf("give two folders, or two tables", "%s is not the same kind of data as the training set", path)
	other, err := load(path, func(r io.Reader) (*table.Table, error) {
		if d.Input.Kind != modelfmt.Table {
			return nil, mismatch
		}
		return table.ReadAs(r, d.Input)
	})
	if err == nil && other.Input.Kind != d.Input.Kind {
		return nil, mismatch
	}
	return other, err
}

func load(path string, readTable func(io.Reader) (*table.Table, error)) (*Dataset, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, hint.Errorf("DATA is a folder with a subfolder for each class, or a table", "%w", err)
		}
		defer file.Close()
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return loadFolder(path)
	}
	t, err := readTable(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Dataset{Input: t.Input, Labels: t.Labels, Values: t.Values, Notes: t.Notes}, nil
}

const folderForm = "put each class's pictures in a subfolder named after it"

var splitName = regexp.MustCompile(`(?i)^(train(ing)?|test(ing)?|val(id(ation)?)?)([ _-]?(set|data))?$`)

func loadFolder(root string) (*Dataset, error) {
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, err
	}
	d := &Dataset{Input: modelfmt.Input{Kind: modelfmt.Picture}}
	var loose []string
	nestedSplits := 0
	for _, entry := range entries {
		folder := filepath.Join(root, entry.Name())
		info, err := os.Stat(folder)
		if err != nil || preprocess.IsJunk(entry.Name()) {
			continue
		}
		if !info.IsDir() {
			if preprocess.NamedLikePicture(entry.Name()) {
				loose = append(loose, entry.Name())
			}
			continue
		}
		paths, err := PicturesIn(folder)
		if err != nil {
			return nil, hint.Errorf("add pictures to it, or remove the folder", "class %q: %w", entry.Name(), err)
		}
		if splitName.MatchString(entry.Name()) && filepath.Dir(paths[0]) != folder {
			if nestedSplits++; nestedSplits > 1 {
				return nil, hint.Errorf("give the folder of training classes as DATA; eval takes the other with --test", "the subfolders of %s, such as %s, are splits of the data and not classes", root, entry.Name())
			}
		}
		d.Paths = append(d.Paths, paths...)
		d.Labels = append(d.Labels, slices.Repeat([]string{norm.NFC.String(strings.ToValidUTF8(entry.Name(), "\ufffd"))}, len(paths))...)
	}
	if len(d.Paths) == 0 {
		return nil, hint.Errorf(folderForm, "%s has no class folders", root)
	}
	if len(loose) > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("pictures outside the class folders are left out: %d in %s, such as %s", len(loose), root, loose[0]))
	}
	return d, table.CheckSpellings(d.Labels)
}

// PicturesIn lists the pictures under a folder, of which there must be some. One that can't be opened
// is listed too, so that reading it names the fault.
func PicturesIn(folder string) ([]string, error) {
	var paths []string
	for path, err := range preprocess.Walk(folder) {
		if err != nil && path == folder {
			return nil, fmt.Errorf("%s: %w", folder, err)
		}
		paths = append(paths, path)
	}
	if len(paths) == 0 {
		return nil, errors.New(folder + " has no pictures")
	}
	return paths, nil
}

// joined returns d's samples followed by other's.
func (d *Dataset) joined(other *Dataset) *Dataset {
	return &Dataset{d.Input, slices.Concat(d.Labels, other.Labels), slices.Concat(d.Paths, other.Paths), slices.Concat(d.Values, other.Values), slices.Concat(d.Notes, other.Notes)}
}

// maxClasses keeps a column of measurements, mistaken for the labels, from training for ever.
const maxClasses = 2000

// classesOf returns the distinct labels in order, numbers by their value.
func classesOf(labels []string) ([]string, error) {
	seen := map[string]bool{}
	for _, label := range labels {
		seen[label] = true
	}
	classes := slices.SortedFunc(maps.Keys(seen), func(a, b string) int {
		x, notNumberA := strconv.ParseFloat(a, 64)
		y, notNumberB := strconv.ParseFloat(b, 64)
		return cmp.Or(cmp.Compare(number(notNumberA != nil), number(notNumberB != nil)), cmp.Compare(x, y), strings.Compare(a, b))
	})
	for _, class := range classes {
		if infer.IsReserved(strings.ToLower(class)) {
			return nil, hint.Errorf("rename the class", "%q is a reserved label, which results use where there is no name", class)
		}
	}
	switch {
	case len(classes) < 2:
		return nil, hint.Errorf("in a folder, "+folderForm+"; in a table, name the column of classes with --label", "training needs two classes, and there are %d", len(classes))
	case len(classes) > maxClasses:
		return nil, hint.Errorf("in a table, name the column of classes with --label; for many people, use `facerec enroll`",
			"there are %d classes, and the limit is %d", len(classes), maxClasses)
	}
	return classes, nil
}

// classIndices returns each label's place among classes, or -1.
func classIndices(labels, classes []string) []int {
	place := make(map[string]int, len(classes))
	for i, class := range classes {
		place[class] = i + 1
	}
	indices := make([]int, len(labels))
	for i, label := range labels {
		indices[i] = place[label] - 1
	}
	return indices
}
