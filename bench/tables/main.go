// Command tables measures the cells of docs/papers.md with `facerec eval`, and writes them into that page.
// Each result is kept in the work folder, so an interrupted run resumes. `make tables` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"time"

	"facerec/internal/atomicfile"
)

func main() {
	log.SetFlags(0)
	var l lab
	flag.StringVar(&l.facerec, "facerec", "bin/facerec", "the `binary` to measure")
	flag.StringVar(&l.python, "python", "python3", "the `interpreter`, with PyTorch, that runs bench/cnn.py")
	flag.StringVar(&l.data, "data", "", "the `folder` of data sets")
	flag.StringVar(&l.work, "work", "out/tables", "the `folder` for results and unpacked data")
	page := flag.String("page", "docs/papers.md", "the `file` whose tables are replaced")
	only := flag.String("only", "", "a regular `expression` for the names of the tables to do")
	budget := flag.Duration("budget", 24*time.Hour, "start no cell once this much CPU `time` is spent")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, l, *page, *only, *budget)
	if stop(); err != nil {
		log.Fatal("tables: ", err)
	}
}

func run(ctx context.Context, l lab, page, only string, budget time.Duration) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if _, err := os.Stat(l.data); err != nil {
		return fmt.Errorf("-data must name the folder that %s describes: %w", page, err)
	}
	chosen := slices.DeleteFunc(slices.Clone(tables), func(t table) bool { return !wanted.MatchString(t.name) })
	if len(chosen) == 0 {
		return fmt.Errorf("no table's name matches %q", only)
	}
	failures := l.measureAll(ctx, chosen, budget)
	text, err := os.ReadFile(page)
	for i := 0; i < len(chosen) && err == nil; i++ {
		text, err = chosen[i].replaceIn(text, l.recorded)
	}
	if err == nil {
		err = atomicfile.WriteBytes(page, 0o644, text)
	}
	return errors.Join(failures, err)
}

// measureAll runs the cells that have no result yet, the most important first. A failure doesn't stop the others.
func (l lab) measureAll(ctx context.Context, chosen []table, budget time.Duration) error {
	var cells []cell
	for _, t := range chosen {
		cells = append(cells, slices.Concat(t.rows...)...)
	}
	slices.SortStableFunc(cells, func(a, b cell) int { return a.rank - b.rank })
	var failures []error
	for i, c := range cells {
		if c.source == nil || l.recorded(c) != nil || budget <= 0 || ctx.Err() != nil {
			continue
		}
		r, err := l.measure(ctx, c)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.key(), err))
			log.Printf("%d/%d %s: failed", i+1, len(cells), c.key())
			continue
		}
		budget -= time.Duration(r.CPUSeconds * float64(time.Second))
		log.Printf("%d/%d %s: %.2f%% in %.1f s of CPU and %d MB", i+1, len(cells), c.key(), 100*r.Accuracy, r.CPUSeconds, r.PeakBytes>>20)
	}
	return errors.Join(failures...)
}
