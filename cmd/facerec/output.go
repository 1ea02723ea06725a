package main

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/internal/hint"
)

func jsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: "print JSON, one object a line", DisableDefaultText: true}
}

func printJSON(value any) error {
	line, err := jsonLine(value)
	if err == nil {
		_, err = os.Stdout.WriteString(line)
	}
	return err
}

// notef prints a line on stderr.
func notef(format string, args ...any) {
	clearProgress()
	fmt.Fprintln(os.Stderr, printable(fmt.Sprintf(format, args...)))
}

// warn prints an error and its hint on stderr.
func warn(err error) {
	notef("facerec: %v", err)
	if advice := hint.Of(err); advice != "" {
		notef("hint: %s", advice)
	}
}

// score is printed with four decimals.
type score float32

func (s score) append(text []byte) []byte {
	units := int64(math.Round(float64(s) * 1e4))
	if units < 0 {
		text, units = append(text, '-'), -units
	}
	text = append(strconv.AppendInt(text, units/1e4, 10), '.')
	return append(text, byte('0'+units/1000%10), byte('0'+units/100%10), byte('0'+units/10%10), byte('0'+units%10))
}

func (s score) MarshalJSON() ([]byte, error) { return s.append(nil), nil }

// answer is what is said of one face, or of a whole picture or row.
type answer struct {
	Label string `json:"label"`
	Score score  `json:"score"`
	// Box is x, y, width and height.
	Box       []int     `json:"box,omitempty"`
	Embedding []float32 `json:"embedding,omitempty"`
}

// result is what is said of one input. Faces is nil where the model has no detector.
type result struct {
	Source string `json:"source"`
	answer
	Faces []answer `json:"faces,omitzero"`
	Error string   `json:"error,omitempty"`
	err   error
}

// answers returns those for the faces or, without any, the one for the whole input.
func (r result) answers() []answer {
	if len(r.Faces) == 0 {
		return []answer{r.answer}
	}
	return r.Faces
}

func failure(source string, err error) result {
	return result{Source: source, answer: answer{Label: infer.Failed}, Error: err.Error(), err: err}
}

// printer writes results to stdout, and the reasons for failed ones to stderr.
type printer struct {
	out    *bufio.Writer
	json   bool
	failed bool
}

func newPrinter(c *cli.Context) *printer {
	return &printer{out: bufio.NewWriterSize(os.Stdout, 64<<10), json: c.Bool("json")}
}

func (p *printer) print(r result) error { return p.printAll([]result{r}) }

func (p *printer) printAll(results []result) error {
	for _, r := range results {
		if err := p.write(r); err != nil {
			return err
		}
	}
	return p.out.Flush()
}

func (p *printer) write(r result) error {
	if r.err != nil {
		p.failed = true
		if err := p.out.Flush(); err != nil {
			return err
		}
		warn(fmt.Errorf("%s: %w", r.Source, r.err))
	}
	if p.json {
		line, err := jsonLine(r)
		if err == nil {
			_, err = p.out.WriteString(line)
		}
		return err
	}
	text := p.out.AvailableBuffer()
	for _, a := range r.answers() {
		text = append(append(text, printable(r.Source)...), '\t')
		text = a.Score.append(append(append(text, printable(a.Label)...), '\t'))
		separator := byte('\t')
		for _, v := range a.Embedding {
			text, separator = strconv.AppendFloat(append(text, separator), float64(v), 'g', -1, 32), ' '
		}
		text = append(text, '\n')
	}
	_, err := p.out.Write(text)
	return err
}

// status is exitFailed if any result was a failure.
func (p *printer) status() error {
	if p.failed {
		return exitFailed
	}
	return nil
}

func countOfPeople(n int) string {
	if n == 1 {
		return "1 person"
	}
	return fmt.Sprintf("%d people", n)
}
