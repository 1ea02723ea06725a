// Package onnx compiles an image network in the ONNX format into a stage that package network runs.
//
// The compiler folds constants, batch normalisation and input scaling, and fuses activations and
// residual additions. docs/networks.md lists the operators that it accepts and the layers that it writes.
package onnx

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"facerec/internal/hint"
	"facerec/internal/mapped"
)

const (
	// MaxBytes is the size of the largest network, weights included. An ArcFace ResNet-100 has 250 MB.
	MaxBytes = 1 << 30
	// maxItems bounds the nodes, names and attributes of a graph, each of which takes two bytes to state.
	maxItems = 1 << 19

	exportAgain = "check that the file is a whole ONNX network; download or export it again"
)

// Graph is a parsed ONNX network.
type Graph struct {
	// Hash is the SHA-256 of the file, followed by any weights that it keeps in other files.
	Hash [sha256.Size]byte

	size    int // in bytes
	opset   int
	weights map[string]*encoded
	body
}

// body is the main graph, or a branch of an If. ONNX keeps names unique across them all.
type body struct {
	nodes           []*node
	inputs, outputs []port
}

// port is a graph's input or output. An axis of free length is 0.
type port struct {
	name  string
	shape []int
}

type node struct {
	op, name        string
	inputs, outputs []string
	attributes      map[string]*attribute
}

type attribute struct {
	ints   []int
	floats []float32
	text   string
	tensor *encoded
	branch *body
}

// reads returns the names of all that a node may read, through its branches too.
func (n *node) reads() []string {
	names := slices.Clone(n.inputs)
	for _, a := range n.attributes {
		if a.branch != nil {
			for _, inner := range a.branch.nodes {
				names = append(names, inner.reads()...)
			}
		}
	}
	return names
}

// refusal unwinds the reader or the compiler to its entry point, which returns it as an error.
type refusal struct{ error }

func refuse(advice, format string, args ...any) {
	panic(refusal{hint.Errorf(advice, format, args...)})
}

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r.error
	default:
		panic(r)
	}
}

// ReadFile parses a network, with any weights that it keeps in files beside it. They must not change
// while the graph is in use.
func ReadFile(path string) (*Graph, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, hint.Errorf("give the path of an .onnx file", "%w", err)
	}
	defer file.Close()
	graph := new(Graph)
	data, err := graph.hold(file)
	if err != nil {
		return nil, hint.Errorf("give the path of an .onnx file of at most 1 GiB, or pipe in at most 64 MiB", "%s: %w", path, err)
	}
	if err := graph.parse(data, os.DirFS(filepath.Dir(path))); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return graph, nil
}

// hold maps a file for as long as the graph lives, so that a large one that is no network costs no memory.
func (g *Graph) hold(file fs.File) ([]byte, error) {
	data, release, err := mapped.Read(file, MaxBytes-g.size)
	if err == nil {
		runtime.AddCleanup(g, func(release func() error) { _ = release() }, release)
	}
	return data, err
}

// Read parses a network, and keeps data. Weights in other files are looked up in beside, which may be nil.
func Read(data []byte, beside fs.FS) (*Graph, error) {
	graph := new(Graph)
	if err := graph.parse(data, beside); err != nil {
		return nil, err
	}
	return graph, nil
}

func (g *Graph) parse(data []byte, beside fs.FS) (err error) {
	defer catch(&err)
	if bytes.HasPrefix(data, []byte("version https://git-lfs")) {
		refuse("fetch the real file with `git lfs pull`, or download its raw form", "this is a Git LFS pointer, not the network itself")
	}
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		refuse("unpack it or, if it is from PyTorch, convert it with torch.onnx.export", "not an ONNX network, but a zip archive or a PyTorch checkpoint")
	}
	g.weights = map[string]*encoded{}
	r := reader{Graph: g}
	for f := range r.items(data) {
		switch f.number {
		case 7:
			r.body = *r.graph(f.bytes)
		case 8:
			if isStandard(string(r.find(f.bytes, 1).bytes)) {
				r.opset = r.find(f.bytes, 2).int()
			}
		}
	}
	if len(r.nodes) == 0 || len(r.outputs) == 0 || r.opset == 0 {
		refuse(exportAgain, "not an ONNX network: it has no graph or no operator set")
	}
	digest := sha256.New()
	digest.Write(data)
	r.size = len(data)
	r.attach(beside, digest)
	digest.Sum(r.Hash[:0])
	return nil
}

func isStandard(domain string) bool { return domain == "" || domain == "ai.onnx" }

// reader follows onnx.proto, whose field numbers are the cases below.
type reader struct {
	*Graph
	count, depth int
	external     []*encoded
}

func (r *reader) graph(message []byte) *body {
	r.depth++
	defer func() { r.depth-- }()
	require(r.depth <= 4, "its graphs are nested too deeply")
	b := new(body)
	for f := range r.items(message) {
		switch f.number {
		case 1:
			b.nodes = append(b.nodes, r.node(f.bytes))
		case 5:
			r.weights[string(r.find(f.bytes, 8).bytes)] = r.tensor(f.bytes)
		case 11:
			b.inputs = append(b.inputs, r.port(f.bytes))
		case 12:
			b.outputs = append(b.outputs, r.port(f.bytes))
		}
	}
	return b
}

func (r *reader) port(message []byte) port {
	p := port{name: string(r.find(message, 1).bytes)}
	tensorType := r.find(r.find(message, 2).bytes, 1).bytes
	for axis := range r.items(r.find(tensorType, 2).bytes) {
		p.shape = append(p.shape, max(0, r.find(axis.bytes, 1).int()))
	}
	return p
}

func (r *reader) node(message []byte) *node {
	n := &node{attributes: map[string]*attribute{}}
	var domain string
	for f := range r.items(message) {
		switch f.number {
		case 1:
			n.inputs = append(n.inputs, string(f.bytes))
		case 2:
			n.outputs = append(n.outputs, string(f.bytes))
		case 3:
			n.name = string(f.bytes)
		case 4:
			n.op = string(f.bytes)
		case 5:
			n.attributes[string(r.find(f.bytes, 1).bytes)] = r.attribute(f.bytes)
		case 7:
			domain = string(f.bytes)
		}
	}
	if !isStandard(domain) {
		n.op = domain + "." + n.op
	}
	return n
}

func (r *reader) attribute(message []byte) *attribute {
	a := &attribute{}
	for f := range r.items(message) {
		switch f.number {
		case 2, 7:
			for bits := range f.scalars(protowire.Fixed32Type) {
				r.spend()
				a.floats = append(a.floats, math.Float32frombits(uint32(bits)))
			}
		case 3, 8:
			a.ints = r.appendInts(a.ints, f)
		case 4:
			a.text = string(f.bytes)
		case 5:
			a.tensor = r.tensor(f.bytes)
		case 6:
			a.branch = r.graph(f.bytes)
		}
	}
	return a
}

func (r *reader) appendInts(list []int, f field) []int {
	for bits := range f.scalars(protowire.VarintType) {
		r.spend()
		list = append(list, field{bits: bits}.int())
	}
	return list
}

func (r *reader) spend() {
	if r.count++; r.count > maxItems {
		refuse("use a smaller network", "the graph has more than %d nodes, names and settings", maxItems)
	}
}

// items is fields, counted against the graph's limit.
func (r *reader) items(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for f := range fields(message) {
			if r.spend(); !yield(f) {
				return
			}
		}
	}
}
