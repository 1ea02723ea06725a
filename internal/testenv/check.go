package testenv

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Must unwraps the result of a step that only sets a test up. It panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Oracle reads another library's recorded answers from a JSON file in the package's own testdata.
func Oracle[T any](t testing.TB, name string) (answers T) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err == nil {
		err = json.Unmarshal(text, &answers)
	}
	if err != nil {
		t.Fatal(err)
	}
	return answers
}

// Near fails the test unless each value is within tolerance of the one wanted.
func Near(t testing.TB, got, want []float32, tolerance float32) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return max(a-b, b-a) <= tolerance }) {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}
