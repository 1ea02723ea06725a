package modelfmt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"testing/quick"

	"facerec/internal/hint"
)

func sample() *Model {
	weights := []float32{1, -2, 3, 0.5, 0, -0.25}
	return &Model{
		Input: Input{Kind: Table, Channels: 3, Columns: []string{"a", "b", "ç"}},
		Stages: []Stage{{
			Kind: "linear", Numbers: map[string]float64{"n": 0.1},
			Tensors: map[string]*Tensor{"weights": NewTensor(Int16, weights, 2, 3), "bias": NewTensor(Float32, weights[:2])},
			Parts:   []Stage{{Kind: "part", Tensors: map[string]*Tensor{"pair": NewTensor(Float32, []float32{-1, 7})}}},
		}},
		Embedding: &Embedding{ID: "id", Impostors: &Impostors{Deviation: 0.1, Rate: 0.01, PairRate: 0.001}},
		Classes:   []string{"yes", "no"},
		Known:     &Known{Metric: "cosine", Prototypes: NewTensor(Int8, weights, 2, 3), Starts: []int{0, 1}, Threshold: 0.5},
	}
}

func encoded(t *testing.T) []byte {
	t.Helper()
	file, err := Encode(sample())
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// resealed mends the size and the checksum of a changed file.
func resealed(file []byte) []byte {
	binary.LittleEndian.PutUint32(file[16:], uint32(len(file)))
	binary.LittleEndian.PutUint32(file[12:], checksum(file))
	return file
}

func TestSavedModelOpensUnchanged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.model")
	if err := Save(path, sample()); err != nil {
		t.Fatal(err)
	}
	file, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(file.Model, sample()) {
		t.Errorf("got %+v", file.Model)
	}
	if err := file.Close(); err != nil {
		t.Error(err)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("Save left %v", entries)
	}
}

func TestLoadedModelOutlivesItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.model")
	if err := Save(path, sample()); err != nil {
		t.Fatal(err)
	}
	model, err := Load(path)
	if err := errors.Join(err, os.Truncate(path, 0)); err != nil || !reflect.DeepEqual(model, sample()) {
		t.Errorf("got %+v, %v", model, err)
	}
}

func TestEveryTruncationAndFlippedBitIsNoticed(t *testing.T) {
	file := encoded(t)
	for i := range file {
		if _, err := Decode(file[:i]); !errors.Is(err, ErrTruncated) {
			t.Fatalf("cut at %d: %v", i, err)
		}
		for bit := range 8 {
			file[i] ^= 1 << bit
			if _, err := Decode(file); err == nil || hint.Of(err) == "" {
				t.Fatalf("bit %d of byte %d: %v", bit, i, err)
			}
			file[i] ^= 1 << bit
		}
	}
}

func TestEachMalformationHasItsError(t *testing.T) {
	// Replacements keep the header's length.
	replace := func(from, to string) func([]byte) []byte {
		return func(file []byte) []byte { return resealed(bytes.Replace(file, []byte(from), []byte(to), 1)) }
	}
	for name, c := range map[string]struct {
		change func([]byte) []byte
		want   error
	}{
		"another format":     {func([]byte) []byte { return []byte("\x08\x07\x12\x07pytorch") }, ErrNotModel},
		"newer version":      {func(f []byte) []byte { f[8]++; return f }, ErrNewer},
		"bytes appended":     {func(f []byte) []byte { return append(f, 0) }, ErrDamaged},
		"bytes unaccounted":  {func(f []byte) []byte { return resealed(append(f, 0)) }, ErrInvalid},
		"header past end":    {func(f []byte) []byte { f[22] = 1; return resealed(f) }, ErrInvalid},
		"header not JSON":    {replace(`{"input"`, `["input"`), ErrInvalid},
		"tensor past end":    {replace(`"type":"q8","shape":[2,3]`, `"type":"q8","shape":[9,9]`), ErrInvalid},
		"empty axis":         {replace(`[2,3]`, `[0,3]`), ErrInvalid},
		"unknown type":       {replace(`"q16"`, `"q17"`), ErrInvalid},
		"unknown input":      {replace(`"table"`, `"sound"`), ErrInvalid},
		"class without rows": {replace(`"starts":[0,1]`, `"starts":[0,0]`), ErrInvalid},
		"no deviation":       {replace(`"deviation":0.1`, `"deviation":0.0`), ErrInvalid},
		"NaN weight":         {replace("\x00\x00\x00\xc0", "\x00\x00\xc0\x7f"), ErrInvalid},
	} {
		if _, err := Decode(c.change(encoded(t))); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestQuantisedValuesAreWithinHalfAStep(t *testing.T) {
	for kind, levels := range map[Type]float64{Int8: 127, Int16: 32767} {
		property := func(whole [12]int32) bool {
			var values [12]float32
			var peaks [3]float64
			for i, v := range whole {
				values[i] = float32(v) / float32(int(1)<<(i/4*10))
				peaks[i/4] = max(peaks[i/4], math.Abs(float64(values[i])))
			}
			for i, v := range NewTensor(kind, values[:], 3, 4).Floats() {
				if math.Abs(float64(v-values[i])) > 0.51*peaks[i/4]/levels {
					return false
				}
			}
			return true
		}
		if err := quick.Check(property, nil); err != nil {
			t.Error(kind, err)
		}
	}
}
