package main

import (
	"errors"
	"io"
	"iter"
	"os"

	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/table"
	"facerec/modelfmt"
	"facerec/preprocess"
)

// rows are consecutive rows of one table, or the reason why it can't be read further.
type rows struct {
	source string
	*table.Batch
	err error
}

func tableRows(inputs []string, columns modelfmt.Input) iter.Seq[rows] {
	return func(yield func(rows) bool) {
		for _, input := range orStdin(inputs) {
			empty := true
			for path, err := range tablesAt(input) {
				if empty = false; err != nil && !yield(rows{source: path, err: err}) || err == nil && !yieldTable(path, columns, yield) {
					return
				}
			}
			if empty && !yield(rows{source: input, err: hint.Errorf("this model takes table rows", "there is no table")}) {
				return
			}
		}
	}
}

func tablesAt(input string) iter.Seq2[string, error] {
	if info, err := os.Stat(input); input == "-" || err != nil || !info.IsDir() {
		return func(yield func(string, error) bool) { yield(input, nil) }
	}
	return preprocess.WalkFor(input, table.NamedLikeTable, table.HoldsRows)
}

func yieldTable(source string, columns modelfmt.Input, yield func(rows) bool) bool {
	file := os.Stdin
	if source == "-" {
		source = "stdin"
	} else {
		var err error
		if file, err = os.Open(source); err != nil {
			return yield(rows{source: source, err: err})
		}
		defer file.Close()
	}
	reader := table.NewReader(file, columns)
	for first := true; ; first = false {
		batch, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return !first || yield(rows{source: source, err: errors.New("there are no rows")})
		case err != nil:
			return yield(rows{source: source, err: err})
		case !yield(rows{source, batch, nil}):
			return false
		}
	}
}

// reportRows prints a result for each row of the INPUT arguments. A judge gets rows back to back, and
// fills in a result for each.
func reportRows(c *cli.Context, model *infer.Model, newJudge func() func(values []float32, results []result) error) error {
	newWorker := func() func(rows) []result {
		judge := newJudge()
		return func(r rows) []result {
			if r.err != nil {
				return []result{failure(r.source, r.err)}
			}
			results := make([]result, len(r.Lines))
			if err := judge(r.Values, results); err != nil {
				return []result{failure(r.source, err)}
			}
			for i := range results {
				if r.Errs[i] != nil {
					results[i] = failure("", r.Errs[i])
				}
				results[i].Source = numbered(r.source, r.First+i)
			}
			return results
		}
	}
	out := newPrinter(c)
	if err := inOrder(tableRows(c.Args().Slice(), model.Spec.Input), newWorker, out.printAll); err != nil {
		return err
	}
	return out.status()
}
