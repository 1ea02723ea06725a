package main

import (
	"errors"
	"io"
	"iter"
	"os"
	"runtime"
	"strconv"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/table"
	"facerec/modelfmt"
	"facerec/preprocess"
)

// picture is an input that is not yet decoded.
type picture struct {
	source  string
	encoded preprocess.Encoded
	err     error
}

// decode returns a frame that is valid until the picture's encoded form is released.
func (p picture) decode() (*preprocess.Frame, error) {
	if p.err != nil {
		return nil, p.err
	}
	return p.encoded.Decode()
}

// orStdin returns the INPUT arguments, or "-" where there are none.
func orStdin(args []string) []string {
	if len(args) > 0 {
		return args
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		notef("facerec: reading stdin; name files or folders, or pipe them in")
	}
	return []string{"-"}
}

func numbered(source string, index int) string { return source + ":" + strconv.Itoa(index) }

// pictures yields those of each INPUT: a file, a folder, or "-". Each input yields at least once.
func pictures(inputs []string) iter.Seq[picture] {
	return func(yield func(picture) bool) {
		for _, input := range orStdin(inputs) {
			each, source, empty := picturesAt(input), input, true
			if input == "-" {
				each, source = picturesOnStdin, numbered("stdin", 0)
			}
			for p := range each {
				if empty = false; !yield(p) {
					return
				}
			}
			if empty && !yield(picture{source: source, err: hint.Errorf("facerec reads JPEG, PNG, PNM, GIF, BMP, TIFF and WebP", "there is no picture")}) {
				return
			}
		}
	}
}

func picturesOnStdin(yield func(picture) bool) {
	stream := preprocess.NewStream(os.Stdin, preprocess.StreamOptions{})
	for index := 0; ; index++ {
		encoded, err := stream.Next()
		if errors.Is(err, io.EOF) || !yield(picture{numbered("stdin", index), encoded, err}) || err != nil {
			return
		}
	}
}

func picturesAt(root string) iter.Seq[picture] {
	paths := preprocess.Walk(root)
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		paths = func(yield func(string, error) bool) { yield(root, nil) }
	}
	return func(yield func(picture) bool) {
		for path, err := range paths {
			if err != nil {
				if !yield(picture{source: path, err: err}) {
					return
				}
				continue
			}
			for index, encoded := range preprocess.ReadFile(path) {
				source := path
				if index != preprocess.Still {
					source = numbered(path, index)
				}
				if !yield(picture{source: source, encoded: encoded}) {
					return
				}
			}
		}
	}
}

// inOrder works on jobs in parallel, each goroutine with a worker of its own, and hands the outcomes
// to use in the jobs' order.
func inOrder[Job, Outcome any](jobs iter.Seq[Job], newWorker func() func(Job) Outcome, use func(Outcome) error) error {
	type task struct {
		job  Job
		done chan Outcome
	}
	threads := runtime.GOMAXPROCS(0)
	tasks, pending, stop := make(chan task), make(chan chan Outcome, 8*threads), make(chan struct{})
	defer close(stop)
	go func() {
		defer close(pending)
		defer close(tasks)
		for job := range jobs {
			t := task{job, make(chan Outcome, 1)}
			select {
			case pending <- t.done:
				tasks <- t
			case <-stop:
				return
			}
		}
	}()
	for range threads {
		go func() {
			var work func(Job) Outcome // made late: one picture needs one worker
			for t := range tasks {
				if work == nil {
					work = newWorker()
				}
				t.done <- work(t.job)
			}
		}()
	}
	for done := range pending {
		if err := use(<-done); err != nil {
			return err
		}
	}
	return nil
}

// reportPictures prints a result for each picture of the INPUT arguments. A judge runs on one
// goroutine, and its result must not share memory with the frame or a session.
func reportPictures(c *cli.Context, newJudge func() func(source string, frame *preprocess.Frame) (result, error)) error {
	out := newPrinter(c)
	newWorker := func() func(picture) result {
		judge := newJudge()
		return func(p picture) result {
			defer p.encoded.Release()
			frame, err := p.decode()
			var r result
			if err == nil {
				r, err = judge(p.source, frame)
			}
			if err != nil {
				return failure(p.source, err)
			}
			r.Source = p.source
			return r
		}
	}
	if err := inOrder(pictures(c.Args().Slice()), newWorker, out.print); err != nil {
		return err
	}
	return out.status()
}

// judgeFaces answers for each face in a frame, or for the whole frame where the model has no detector.
func judgeFaces(model *infer.Model, faces []infer.Face, judge func(infer.Face) (answer, error)) (result, error) {
	answers := make([]answer, len(faces))
	for i, face := range faces {
		var err error
		if answers[i], err = judge(face); err != nil {
			return result{}, err
		}
	}
	r := result{answer: answer{Label: infer.NoFace}}
	if len(answers) > 0 {
		r.answer = answers[0]
	}
	if model.Spec.Detector != nil {
		for i, face := range faces {
			answers[i].Box = []int{face.Box.Min.X, face.Box.Min.Y, face.Box.Dx(), face.Box.Dy()}
		}
		r.Faces = answers
	}
	return r, nil
}

// rows are consecutive rows of one table, or the reason why it can't be read further.
type rows struct {
	source string
	*table.Batch
	err error
}

func tableRows(inputs []string, columns modelfmt.Input) iter.Seq[rows] {
	return func(yield func(rows) bool) {
		for _, input := range orStdin(inputs) {
			if !yieldTable(input, columns, yield) {
				return
			}
		}
	}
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
