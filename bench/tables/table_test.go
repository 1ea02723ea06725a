package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"facerec/train"
)

func TestEveryTableHasItsPlaceAndValidPipelines(t *testing.T) {
	page, err := os.ReadFile("../../docs/papers.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, table := range tables {
		if _, err := table.replaceIn(page, func(cell) *result { return nil }); err != nil {
			t.Error(err)
		}
		for _, c := range slices.Concat(table.rows...) {
			if c.source == nil || c.pipeline == ownClassifier || strings.HasPrefix(c.pipeline, "preset ") {
				continue
			}
			if _, err := train.ParsePipeline(c.pipeline); err != nil {
				t.Errorf("%s: %v", table.name, err)
			}
		}
	}
}

func TestShortfallsAndGapsArePrinted(t *testing.T) {
	small := table{"t", []string{"a", "b", "c", "d"}, [][]cell{{
		{source: usps, pipeline: "svm", paper: 95}, {source: usps, pipeline: "svm", paper: 95, difference: true}, {source: letter, paper: 90},
	}}}
	got, err := small.replaceIn([]byte("top\n<!-- table t -->\nold\n<!-- end -->\nfoot"), func(c cell) *result {
		return map[*source]*result{usps: {Accuracy: 0.945}}[c.source]
	})
	want := "top\n<!-- table t -->\n| a | b | c | d |\n| --- | --- | --- | --- |\n| 94.50 (95.00) | -0.50 | not run (90.00) |  |\n<!-- end -->\nfoot"
	if err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}
