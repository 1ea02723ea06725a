package table

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"facerec/internal/hint"
	"facerec/modelfmt"
)

const (
	header = "kind,width,height,depth\n"
	body   = "oak,1.5,-2,30\nélan,0.25,4,5\noak,7,8.125,9\nélan,1,2,3\n"
)

var (
	cleanValues = []float32{1.5, -2, 30, 0.25, 4, 5, 7, 8.125, 9, 1, 2, 3}
	cleanLabels = []string{"oak", "élan", "oak", "élan"}
	named       = modelfmt.Input{Kind: modelfmt.Table, Channels: 3, Columns: []string{"width", "height", "depth"}, LabelName: "kind"}
	unnamed     = modelfmt.Input{Kind: modelfmt.Table, Channels: 3}
)

func replace(s string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(s) }

func gzipped(s string) string {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	_, _ = z.Write([]byte(s))
	_ = z.Close()
	return b.String()
}

func utf16(order unicode.Endianness, s string) string {
	out, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
	return out
}

// forms rewrites a table in the ways that people and programs save it.
func forms(s string) map[string]string {
	quoted := `"` + strings.TrimSuffix(replace(s, ",", `","`, "\n", "\"\n\""), `"`)
	return map[string]string{
		"clean":              s,
		"tabs":               replace(s, ",", "\t"),
		"spaces":             replace(s, ",", "  ", "\n", " \n "),
		"bars":               replace(s, ",", "|"),
		"semicolons":         replace(s, ",", ";"),
		"decimal commas":     replace(s, ",", ";", ".", ","),
		"tabs and commas":    replace(s, ",", "\t", ".", ","),
		"quoted commas":      replace(quoted, ".", ","),
		"padded":             replace(s, ",", " , "),
		"quoted":             quoted,
		"CRLF":               replace(s, "\n", "\r\n"),
		"CR":                 replace(s, "\n", "\r"),
		"no last break":      strings.TrimSuffix(s, "\n"),
		"BOM":                "\ufeff" + s,
		"UTF-16LE":           utf16(unicode.LittleEndian, replace(s, ",", "\t", "\n", "\r\n")),
		"UTF-16BE":           utf16(unicode.BigEndian, s),
		"gzip":               gzipped(s),
		"gzipped UTF-16":     gzipped(utf16(unicode.LittleEndian, s)),
		"empty rows":         "\n" + replace(s, "\n", "\n\n,,,\n  \n"),
		"title":              "Timber survey 2024\n\n" + s,
		"padded title":       "Timber survey,,,\nVersion,3,,\n,,,\n" + s,
		"sep line":           "sep=;\n" + replace(s, ",", ";"),
		"trailing separator": replace(s, "\n", ",\n"),
		"comments":           "# made by hand\n" + s + "# the end\n",
		"code fence":         "```csv\n" + s + "```\n",
		"quoted labels":      replace(s, "oak", `"oak"`, "élan", `"élan"`),
		"minus sign":         replace(s, "-", "\u2212"),
		"decomposed accents": replace(s, "é", "e\u0301"),
		"exponents":          replace(s, "30", "3.000000000000000000e+01", "0.25", "25E-2"),
	}
}

func TestEveryFormGivesTheSameTable(t *testing.T) {
	for text, input := range map[string]modelfmt.Input{header + body: named, body: unnamed} {
		want := &Table{input, cleanValues, cleanLabels, nil}
		for name, form := range forms(text) {
			for _, wrap := range []func(io.Reader) io.Reader{iotest.DataErrReader, iotest.OneByteReader} {
				if got, err := Read(wrap(strings.NewReader(form)), ""); err != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("%s, header %q: Read gives %+v, %v", name, input.LabelName, got, err)
				}
				if got, err := ReadAs(wrap(strings.NewReader(form)), input); err != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("%s, header %q: ReadAs gives %+v, %v", name, input.LabelName, got, err)
				}
			}
		}
	}
}

func TestColumns(t *testing.T) {
	in := func(channels, index int, label string, columns ...string) modelfmt.Input {
		return modelfmt.Input{Kind: modelfmt.Table, Channels: channels, Columns: columns, LabelName: label, LabelIndex: index}
	}
	for _, c := range []struct {
		name, text, label string
		want              Table
	}{
		{"label by name", "a,b,Kind\n1,2,x\n3,4,y\n", "kind", Table{in(2, 2, "Kind", "a", "b"), []float32{1, 2, 3, 4}, []string{"x", "y"}, nil}},
		{"label by number", "1,x,2\n3,y,4\n", "2", Table{in(2, 1, ""), []float32{1, 2, 3, 4}, []string{"x", "y"}, nil}},
		{"whole labels", "6.0000 1 2\n6 3 4\n1.10 5 6\n", "", Table{in(2, 0, ""), []float32{1, 2, 3, 4, 5, 6}, []string{"6", "6", "1.10"}, nil}},
		{"stray spellings", "OAK,1\noak,2\noak,3\noak.,4\nA,5\na,6\n", "", Table{in(1, 0, ""), []float32{1, 2, 3, 4, 5, 6}, []string{"oak", "oak", "oak", "oak", "A", "a"}, nil}},
		{"one feature", "k,v\nx,1\ny,2\n", "", Table{in(1, 0, "k", "v"), []float32{1, 2}, []string{"x", "y"}, nil}},
		{"pandas index", ",k,v\n0,x,1\n1,y,2\n2,x,3\n", "", Table{in(1, 0, "k", "v"), []float32{1, 2, 3}, []string{"x", "y", "x"}, nil}},
		{"pandas numbers", "label,0,1\nx,5,6\ny,7,8\n", "", Table{in(2, 0, "label", "0", "1"), []float32{5, 6, 7, 8}, []string{"x", "y"}, nil}},
		{"R row names", "\"k\" \"v\"\n\"1\" \"x\" 5\n\"2\" \"y\" 6\n\"3\" \"x\" 7\n", "", Table{in(1, 0, "k", "v"), []float32{5, 6, 7}, []string{"x", "y", "x"}, nil}},
		{"numpy header", "# k a b\n1 2 3\n4 5 6\n", "", Table{in(2, 0, "k", "a", "b"), []float32{2, 3, 5, 6}, []string{"1", "4"}, nil}},
		{"empty column", "k,,v\nx,,1\ny,,2\n", "", Table{in(1, 0, "k", "v"), []float32{1, 2}, []string{"x", "y"}, nil}},
		{"awkward labels", "\"a, \"\"b\"\"\",1\n\"c\nd\",2\n3\" nail,3\n#4,4\n", "", Table{in(1, 0, ""), []float32{1, 2, 3, 4}, []string{`a, "b"`, "c\nd", `3" nail`, "#4"}, nil}},
		{"LIBSVM", "# note\n+1 1:0.5 3:2 # why\n-1 qid:4 2:1e1\n-1\n", "", Table{in(3, 0, ""), []float32{0.5, 0, 2, 0, 10, 0, 0, 0, 0}, []string{"+1", "-1", "-1"}, nil}},
		{"LIBSVM from zero", "a 0:1\nb 1:2\n", "", Table{in(2, 0, "", "0", "1"), []float32{1, 0, 0, 2}, []string{"a", "b"}, nil}},
	} {
		got, err := Read(strings.NewReader(c.text), c.label)
		if err != nil || !reflect.DeepEqual(*got, c.want) {
			t.Errorf("%s: Read gives %+v, %v", c.name, got, err)
		}
		if got, err = ReadAs(strings.NewReader(c.text), c.want.Input); err != nil || !reflect.DeepEqual(*got, c.want) {
			t.Errorf("%s: ReadAs gives %+v, %v", c.name, got, err)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		header + body + "oak,1,,3\n":       `line 6, column 3 ("height"): the cell is empty`,
		"oak,1,,3\n" + body:                "line 1, column 3: the cell is empty",
		"oak,1,2\n" + body:                 "line 1, column 4: the row has 3 columns instead of 4",
		"oak,n/a,n/a,3\n" + body:           `line 1, column 2: "n/a" is not a number`,
		body + "\r\n\r\noak,1,2,3,4\n":     "line 7, column 5: the row has 5 columns instead of 4",
		body + "oak,1,NaN,3\n":             `line 5, column 3: "NaN" is not a finite`,
		body + "oak,1,1e39,3\n":            `"1e39" is not a finite`,
		body + ",1,2,3\n":                  "line 5, column 1: the label is empty",
		body + "\xe9lan,1,2,3\n":           "not UTF-8",
		body + "Total,1,2,3\n":             "line 5 is a row of totals",
		"a\t1,234\nb\t2,345\n":             "may mark decimals or thousands",
		"a;1.234\nb;2,5\n":                 `line 1, column 2: "1.234" has a '.' where`,
		"a,b,kind\n1,2,x\n3,4,y\n":         `line 2, column 3 ("kind"): "x" is not a number`,
		body + replace(body, "oak", "Oak"): `"oak" and "Oak" may be one class or two`,
		replace("1.1 1.2 1.3 1.4 1.5 1.6 1.7 1.8 1.9 2.1 2.2 2.2 ", " ", ",5,0\n"): "does not look like classes",
		replace("1 2 3 4 5 6 7 8 9 10 11 ", " ", ",5,0\n"):                         "does not look like classes",
		"1 1:1 1:2\n":                          "index 1 follows 1",
		"1 1:1\n2 1:nan\n":                     "line 2, column 2",
		"1 99999999999:1\n":                    "limit of 1000000 columns",
		strings.Repeat("1 999999:1\n", 100):    "only 100 values",
		header:                                 "no row",
		"":                                     "no row",
		"PK\x03\x04\n":                         "spreadsheet",
		gzipped(strings.Repeat(body, 50))[:60]: "cannot read the table",
		"\xff\xd8\xff\xe0\x00\x10JFIF\x00\x01\x00\n1": "not a table",
	} {
		if _, err := Read(strings.NewReader(text), ""); err == nil || !strings.Contains(err.Error(), want) || hint.Of(err) == "" {
			t.Errorf("%.60q: got %v, want %q with a hint", text, err, want)
		}
	}
}

// outcomes lists each row's values or error, then any final error.
func outcomes(r io.Reader, input modelfmt.Input) (all []string) {
	reader := NewReader(r, input)
	for {
		b, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			return append(all, err.Error())
		}
		for i, err := range b.Errs {
			if err != nil {
				all = append(all, fmt.Sprint("bad line ", b.Lines[i]))
			} else {
				all = append(all, fmt.Sprint(b.Values[i*input.Channels:][:input.Channels]))
			}
		}
	}
}

func TestRowsForAModel(t *testing.T) {
	for text, want := range map[string]string{
		"1,2,3\n4,5,6\n":     "[1 2 3] [4 5 6]",
		"1,2,3,\n4,5,6,\n":   "[1 2 3] [4 5 6]",
		"9,1,2,\n":           "bad line 1",
		"oak,1,2,3\n4,5,6\n": "[1 2 3] [4 5 6]",
		"4,5,6\n4,5,6\n4,5,6\noak,1,2,3\n7,8,9,10\n":      "[4 5 6] [4 5 6] [4 5 6] [1 2 3] bad line 5",
		"9,1,2,3\n9,5,6\n9,7,8,9\n":                       "[1 2 3] bad line 2 [7 8 9]",
		"9,5,6\n9,1,2,3\n9,7,8,9\n":                       "bad line 1 [1 2 3] [7 8 9]",
		"1,x,3\n4,5,6\n":                                  "bad line 1 [4 5 6]",
		"1,2,3\n\"4,5,6\n7,8,9\n":                         "[1 2 3] bad line 2 [7 8 9]",
		"Depth,note, WIDTH ,height\n3,a b,1,2\n6,,4,5\n":  "[1 2 3] [4 5 6]",
		"width,height,depth\n1,2,3\nwidth,height,depth\n": "[1 2 3]",
		"width,height,depth\n1,2\n":                       "bad line 2",
		"width,height,depth\n":                            "",
		"kind,width,height,length\noak,1,2,3\n":           `the table has no column "depth"`,
		"kind,width,height\noak,1,2\n":                    `the table has no column "depth"`,
		"1 2 3 4 5\n":                                     "bad line 1",
		"1:1 3:3\noak 2:2 9:9\noak 0:1\n":                 "[1 0 3] [0 2 0] bad line 3",
		"some words\n":                                    "found no row of 3 numbers",
		"":                                                "",
	} {
		if got := strings.Join(outcomes(strings.NewReader(text), named), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// idlePipe gives one piece to each read, and fails the test if it is read when it has none.
type idlePipe struct {
	t     *testing.T
	piece string
}

func (p *idlePipe) Read(b []byte) (int, error) {
	if p.piece == "" {
		p.t.Fatal("waited for more input")
	}
	n := copy(b, p.piece)
	p.piece = p.piece[n:]
	return n, nil
}

func TestRowsDoNotWait(t *testing.T) {
	pipe := &idlePipe{t: t}
	reader := NewReader(pipe, named)
	for i, piece := range []string{header + "oak,1,2,3\r", "\noak,4,5,6\noak,7", ",8,9\n"} {
		pipe.piece = piece
		b, err := reader.Next()
		if err != nil || b.First != i || !slices.Equal(b.Lines, []int{i + 2}) || b.Values[0] != float32(3*i+1) {
			t.Fatalf("after %q: %+v, %v", piece, b, err)
		}
	}
}

func TestNumbersAgreeWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		text := strconv.FormatFloat(random.NormFloat64()*math.Pow(10, float64(random.IntN(60)-30)), "efg"[random.IntN(3)], random.IntN(22)-1, 64)
		want, _ := strconv.ParseFloat(text, 64)
		if got, _, ok := number([]byte(text)); !ok || got != float32(want) {
			t.Fatalf("%s: got %v, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "-", ".", "1e", "1e+", "0x10", "1_0", "1.2.3", "1,", "inf"} {
		if isNumber([]byte(text)) {
			t.Errorf("%q passes for a number", text)
		}
	}
}

func FuzzTable(f *testing.F) {
	for _, form := range forms(header + body) {
		f.Add([]byte(form))
	}
	f.Add([]byte("1 1:2 3:4\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		outcomes(bytes.NewReader(data), named)
		outcomes(iotest.HalfReader(bytes.NewReader(data)), unnamed)
		table, err := Read(bytes.NewReader(data), "")
		if err != nil {
			return
		}
		if len(table.Values) != len(table.Labels)*table.Input.Channels || slices.Contains(table.Labels, "") {
			t.Fatalf("%+v", table)
		}
		for _, v := range table.Values {
			if v-v != 0 {
				t.Fatalf("read %v", v)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for name, cell := range map[string]func(*rand.Rand) string{
		"whole":   func(r *rand.Rand) string { return strconv.Itoa(r.IntN(12)) },
		"quoted":  func(r *rand.Rand) string { return fmt.Sprintf(`"%.4f"`, r.NormFloat64()) },
		"numpy":   func(r *rand.Rand) string { return fmt.Sprintf("%.18e", r.NormFloat64()) },
		"decimal": func(r *rand.Rand) string { return fmt.Sprintf("%.4f", r.NormFloat64()) },
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var text []byte
		for range 100_000 {
			text = append(text, byte('A'+random.IntN(26)))
			for range 16 {
				text = append(append(text, ','), cell(random)...)
			}
			text = append(text, '\n')
		}
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := Read(bytes.NewReader(text), ""); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
