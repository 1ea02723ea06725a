package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

var layerTypes = []string{"pca", "ppca", "sammon", "sne", "mds", "lda", "mfa"}

func nonlinear(layer string) bool { return layer == "sammon" || layer == "sne" }

// A study is one of the SDA paper's tables: each type of layer alone, stacked, and stretched to each length.
type study struct {
	name       string
	source     *source
	front, svm string
	// first is a layer that stands before every stack, but not before a single layer.
	first   string
	dims    []int
	classes int
	lengths []string
	// raw and paper are the paper's percentages: without any layer, and for each layer in the order of the columns.
	raw   float64
	paper map[string][]float64
	rank  int
}

// pipeline stacks layers of the given sizes, and stretches them unless length is "".
func (s study) pipeline(layer string, dims []int, length string) string {
	steps := s.front
	if len(dims) > 1 {
		steps += s.first
	}
	for _, d := range dims {
		if layer == "lda" {
			d = min(d, s.classes-1)
		}
		steps += fmt.Sprintf("%s:%d,", layer, d)
	}
	if length != "" {
		if nonlinear(layer) { // the paper's equation 14
			steps += fmt.Sprintf("pca:%d,", dims[len(dims)-1])
		}
		steps += "stretch:" + length + ","
	}
	return steps + s.svm
}

func (s study) cell(layer string, dims []int, length string) cell {
	c := cell{source: s.source, pipeline: s.pipeline(layer, dims, length), rank: 10 * s.rank}
	if nonlinear(layer) {
		c.rank += 5 // they cost most
	}
	if length != "" && (nonlinear(layer) || s.source == cifar) {
		c.rank += 21
	}
	return c
}

// withSVM is the study with another classifier.
func (s study) withSVM(svm string) study {
	s.svm = svm
	return s
}

// table has a column for each of the given lengths, or for all of the study's.
func (s study) table(lengths ...string) table {
	if len(lengths) == 0 {
		lengths = s.lengths
	}
	t := table{name: s.name, header: []string{"Layer", "Shallow", "Deep"}}
	for _, length := range lengths {
		t.header = append(t.header, "L = "+length)
	}
	raw := s.cell("", nil, "")
	raw.paper = s.raw
	t.rows = [][]cell{{{text: "none"}, raw}}
	for _, layer := range layerTypes {
		figures := s.paper[layer]
		if figures == nil {
			figures = make([]float64, 2+len(s.lengths))
		}
		shallow, deep := s.cell(layer, s.dims[len(s.dims)-1:], ""), s.cell(layer, s.dims, "")
		shallow.paper, deep.paper = figures[0], figures[1]
		row := []cell{{text: layer}, shallow, deep}
		for _, length := range lengths {
			stretched := s.cell(layer, s.dims, length)
			stretched.paper = figures[2+slices.Index(s.lengths, length)]
			row = append(row, stretched)
		}
		t.rows = append(t.rows, row)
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
	gap, cost := ours, ours
	cost.cost = true
	gap.paper, gap.difference = figures[slices.Index(s.lengths, length)], true
	return []cell{{text: s.name}, {text: "`" + ours.pipeline + "`"}, ours, {text: fmt.Sprintf("%.2f", gap.paper)}, gap, cost}
}

func headlines() table {
	t := table{name: "headlines", header: []string{"Data", "Pipeline", "Ours", "Paper", "Difference", "CPU time and memory"}}
	for _, layer := range layerTypes {
		t.rows = append(t.rows, uspsStudy.headline(layer, ""))
	}
	t.rows = append(t.rows, uspsStudy.headline("pca", "inf"), letterStudy.headline("mfa", ""), letterStudy.headline("lda", ""),
		cifar36Study.headline("mfa", ""), cifar256Study.headline("mfa", ""))
	return t
}

// lengthSweep is the paper's figure 8. Its second row leaves gamma at libsvm's default, one over the number of values.
func lengthSweep() table {
	t := table{name: "length", header: []string{"L"}, rows: [][]cell{{{text: "gamma follows the data"}}, {{text: "gamma = 1/L"}}}}
	for _, length := range []int{16, 64, 128, 256, 512, 682, 1000, 2000} {
		t.header = append(t.header, fmt.Sprint(length))
		fixed := uspsStudy.withSVM(fmt.Sprintf("svm:c=1:gamma=%.3g", 1/float64(length)))
		for i, s := range []study{uspsStudy.withSVM("svm:c=1"), fixed} {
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
	add(uspsStudy.withSVM("svm:c=10"), 256, "512")
	add(letterStudy.withSVM(letterSVM), 16, "500")
	return t
}

// swarm compares the two searches on the paper's best USPS pipeline.
func swarm() table {
	t := table{name: "swarm", header: []string{"Classifier", "Accuracy", "CPU time and memory"}}
	for _, svm := range []string{"svm:c=10", "svm", "svm:search=pso"} {
		c := uspsStudy.withSVM(svm).cell("pca", uspsStudy.dims, "512")
		cost := c
		cost.cost = true
		t.rows = append(t.rows, []cell{{text: "`" + svm + "`"}, c, cost})
	}
	return t
}

// textureStudy follows the paper's tables 1 and 2, with twelve principal components for its twelve perceptual features.
func textureStudy(name string, dims ...int) study {
	return study{
		name: name, source: kthFolds, front: lbp36 + "pca:12,", first: "pca:10,", dims: dims, classes: 10,
		svm: "svm", lengths: []string{"12", "24", "48", "96", "192", "500", "inf"}, rank: 2,
	}
}

// letterSVM has the paper's C.
const letterSVM = "svm:c=35"

func init() {
	tables = append(tables, headlines(), uspsStudy.table(), swarm(), letterStudy.withSVM(letterSVM).table(),
		cifar36Study.table("200"), cifar256Study.table("256"), // the paper's best lengths
		textureStudy("kth-tips-6", 8, 6).table(), textureStudy("kth-tips-3", 8, 6, 5, 4, 3).table("12", "96", "inf"), lengthSweep(), depthSweep())
}
