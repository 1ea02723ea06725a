// Package report writes evaluations and models as web pages that need no other file and run no script.
package report

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"
	"unicode"
)

// Page is a finished report.
type Page struct {
	Title, Subject string
	Facts          []fact
	Sections       []section
	err            error // the first fault in drawing it
}

type fact struct{ Value, Name string }

// A section's panels stand side by side where there is room.
type section struct {
	Title, Note string
	Panels      []panel
}

// A panel has one of Chart, Table, Matrix and Tiles.
type panel struct {
	Title, Note string
	Wide        bool
	Chart       template.URL
	Table       *table
	Matrix      *matrix
	Tiles       []tile
}

type table struct {
	Header []string
	Rows   [][]cell
}

// cell is text, or a figure, which aligns right. Bar, from 0 to 100, is drawn behind it.
type cell struct {
	Text   string
	Figure bool
	Bar    int
}

func word(text string) cell { return cell{Text: text} }

func figure(format string, args ...any) cell {
	return cell{Text: fmt.Sprintf(format, args...), Figure: true}
}

// share shows part of a whole as a percentage with a bar.
func share(part, whole int) cell {
	if whole == 0 {
		return figure("–")
	}
	return cell{fmt.Sprintf("%.1f%%", percent(part, whole)), true, 100 * part / whole}
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

func kilobytes(n int) string { return fmt.Sprintf("%.1f kB", float64(n)/1e3) }

func (p *Page) add(title, note string, panels ...panel) {
	if len(panels) > 0 {
		p.Sections = append(p.Sections, section{title, note, panels})
	}
}

func (p *Page) check(err error) {
	if p.err == nil {
		p.err = err
	}
}

func dataURL(mediaType string, data []byte) template.URL {
	return template.URL("data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data))
}

// visible replaces what a browser would refuse in a chart, or would obey rather than show.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Noncharacter_Code_Point) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

//go:embed page.html
var layout string

var pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(layout)) })

// Write writes the page as HTML.
func (p *Page) Write(w io.Writer) error {
	var html bytes.Buffer
	p.check(pageTemplate().Execute(&html, p))
	if p.err != nil {
		return p.err
	}
	_, err := html.WriteTo(w)
	return err
}
