package table

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// NamedLikeTable reports whether a file's extension is a table's.
func NamedLikeTable(path string) bool {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
	return slices.Contains([]string{".csv", ".tsv", ".svm", ".libsvm", ".xls", ".xlsx"}, extension)
}

// HoldsRows reports whether a file starts with text that is largely numbers, unlike a README or a picture.
func HoldsRows(path string) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	t := text{r: file}
	for t.more() && len(t.lines) < 1<<16 {
	}
	l, rows := splitSample(t.sample(sampleRecords))
	numbers, words := 0, 0
	for _, row := range rows {
		numbers, words = numbers+row.numbers(), words+row.words()
	}
	return checkIsText(t.lines) == nil && (l.sparse || 2*numbers > words), nil
}
