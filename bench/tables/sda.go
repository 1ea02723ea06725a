package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

var layerTypes = []string{"pca", "ppca", "sammon", "sne", "mds", "lda", "mfa"}

// A study is one of the SDA paper's tables: each type of layer alone, stacked, and stretched to each length.
type study struct {
	name       string
	source     *source
	front, svm string
	dims       []int
	classes    int
	lengths    []string
	// raw and paper are the paper's percentages: without any layer, and for each layer in the order of the columns.
	raw   float64
	paper map[string][]float64
	rank  int
}

// pipeline stacks layers of the given sizes, and stretches them unless length is "".
func (s study) pipeline(layer string, dims []int, length string) string {
	steps := s.front
	for _, d := range dims {
		if layer == "lda" {
			d = min(d, s.classes-1)
		}
		steps += fmt.Sprintf("%s:%d,", layer, d)
	}
	if length != "" {
		if layer == "sammon" || layer == "sne" { // the paper's equation 14
			steps += fmt.Sprintf("pca:%d,", dims[len(dims)-1])
		}
		steps += "stretch:" + length + ","
	}
	return steps + s.svm
}

func (s study) cell(layer string, dims []int, length string) cell {
	return cell{source: s.source, pipeline: s.pipeline(layer, dims, length), rank: 10 * s.rank}
}

func (s study) table() table {
	t := table{name: s.name, header: []string{"Layer", "Shallow", "Deep"}}
	for _, length := range s.lengths {
		t.header = append(t.header, "L = "+length)
	}
	raw := s.cell("", nil, "")
	raw.paper = s.raw
	t.rows = [][]cell{{{text: "none"}, raw}}
	for _, layer := range layerTypes {
		row := []cell{s.cell(layer, s.dims[len(s.dims)-1:], ""), s.cell(layer, s.dims, "")}
		for i, length := range s.lengths {
			row = append(row, s.cell(layer, s.dims, length))
			row[2+i].rank += 1 + i // long stretches cost most
		}
		for i, figure := range s.paper[layer] {
			row[i].paper = figure
		}
		t.rows = append(t.rows, append([]cell{{text: layer}}, row...))
	}
	return t
}

// headline is the row for the length at which the paper has its best figure for a layer, or for the given length.
func (s study) headline(layer, length string) []cell {
	figures := s.paper[layer][2:]
	if length == "" {
		length = s.lengths[slices.Index(figures, slices.Max(figures))]
	}
	ours := cell{source: s.source, pipeline: s.pipeline(layer, s.dims, length)}
	gap := ours
	gap.paper, gap.difference = figures[slices.Index(s.lengths, length)], true
	return []cell{{text: s.name}, {text: "`" + ours.pipeline + "`"}, ours, {text: fmt.Sprintf("%.2f", gap.paper)}, gap}
}

func headlines() table {
	t := table{name: "headlines", header: []string{"Data", "Pipeline", "Ours", "Paper", "Difference"}}
	for _, layer := range layerTypes {
		t.rows = append(t.rows, uspsStudy.headline(layer, ""))
	}
	t.rows = append(t.rows, uspsStudy.headline("pca", "inf"), letterStudy.headline("mfa", ""), letterStudy.headline("lda", ""),
		cifar36Study.headline("mfa", ""), cifar256Study.headline("mfa", ""))
	return t
}

// lengthSweep is the paper's figure 8. Its second row leaves gamma at libsvm's default, one over the number of values.
func lengthSweep() table {
	t := table{name: "length", header: []string{"L"}, rows: [][]cell{{{text: "gamma follows the data"}}, {{text: "gamma = 1/L, C = 1"}}}}
	for _, length := range []int{16, 32, 64, 128, 256, 512, 682, 1000, 2000, 4000} {
		t.header = append(t.header, fmt.Sprint(length))
		fixed := uspsStudy
		fixed.svm = fmt.Sprintf("svm:c=1:gamma=%.3g", 1/float64(length))
		for i, s := range []study{uspsStudy, fixed} {
			t.rows[i] = append(t.rows[i], s.cell("pca", s.dims, fmt.Sprint(length)))
		}
	}
	return t
}

// depthSweep is the paper's figure 11. The layers narrow by equal factors, from the input to the study's last size.
func depthSweep() table {
	t := table{name: "depth", header: append([]string{"MFA layers"}, strings.Fields("1 2 3 4 5 6 7")...)}
	add := func(s study, inputs float64, length string) {
		row, last := []cell{{text: s.name + ", L = " + length}}, float64(s.dims[len(s.dims)-1])
		for depth := 1; depth < len(t.header); depth++ {
			dims := make([]int, depth)
			for i := range dims {
				dims[i] = int(math.Round(inputs * math.Pow(last/inputs, float64(i+1)/float64(depth))))
			}
			row = append(row, s.cell("mfa", dims, length))
		}
		t.rows = append(t.rows, row)
	}
	add(uspsStudy, 256, "512")
	add(letterStudy, 16, "500")
	return t
}

func init() {
	textures := study{
		name: "kth-tips", source: pictureFolder("kth-tips", 40, 5), front: "grey,lbp:1:codes=ri,pca:12,pca:10,", dims: []int{8, 6}, classes: 10,
		svm: "svm", lengths: []string{"12", "24", "48", "96", "192", "500", "inf"}, rank: 1,
	}
	tables = append(tables, headlines(), uspsStudy.table(), letterStudy.table(), cifar36Study.table(), cifar256Study.table(),
		textures.table(), lengthSweep(), depthSweep())
}
