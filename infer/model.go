// Package infer runs a model: its stages, face detection, and matching against templates.
//
// A Model is immutable and shared. Each goroutine makes its own Session, which owns the scratch memory.
package infer

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"facerec/internal/hint"
	"facerec/modelfmt"
)

// Model is a model file made ready to run.
type Model struct {
	// Spec is the file's contents. Don't change it.
	Spec *modelfmt.Model

	file         *modelfmt.File
	faces        *faceNets
	toEmbedding  *Chain
	embeddingLen int
	typical      *typical
	toKnown      *Chain // the stages before the comparison with prototypes
	toScores     *Chain // and the rest
	known        *known
	blockRows    int
}

// Open maps a model file, which starts fastest. Until Close, replace the file only by renaming.
func Open(path string) (*Model, error) {
	file, err := modelfmt.Open(path)
	if err != nil {
		return nil, err
	}
	m, err := New(file.Model)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	m.file = file
	return m, nil
}

// Load reads a model file into memory, for programs that run so long that it may be overwritten.
func Load(path string) (*Model, error) {
	spec, err := modelfmt.Load(path)
	if err != nil {
		return nil, err
	}
	m, err := New(spec)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Close releases the file of a model from Open. No session may be used afterwards.
func (m *Model) Close() error {
	if m.file == nil {
		return nil
	}
	return m.file.Close()
}

// New prepares a model that is already in memory, and checks that its stages fit together.
// It expects one that passed Validate, as all from modelfmt.Decode and package train have.
func New(spec *modelfmt.Model) (*Model, error) {
	m := &Model{Spec: spec}
	var err error
	if m.faces, err = loadFaceNets(spec); err != nil {
		return nil, err
	}
	in := InputShape(spec.Input, 1<<11, 1<<11)
	if e := spec.Embedding; e != nil {
		var out Shape
		if m.toEmbedding, out, _, err = fittedChain(spec.Stages[:e.After], in); err != nil {
			return nil, err
		}
		m.embeddingLen = out.Len()
		if e.Typical != nil && spec.Detector == nil {
			if m.typical, err = loadTypical(e.Typical, in); err != nil {
				return nil, err
			}
		}
	}
	if spec.Known != nil {
		err = m.loadClassifier(in)
	}
	return m, err
}

func (m *Model) loadClassifier(in Shape) error {
	spec := m.Spec
	head, middle, headValues, err := fittedChain(spec.Stages[:spec.Known.After], in)
	if err != nil {
		return err
	}
	tail, out, tailValues, err := fittedChain(spec.Stages[spec.Known.After:], middle)
	if err != nil {
		return err
	}
	aside, compared, asideValues, err := fittedChain(spec.Known.Stages, middle)
	if err != nil {
		return err
	}
	if out.Len() != len(spec.Classes) || compared.Len() != spec.Known.Prototypes.RowLen() {
		return modelfmt.Invalid(errors.New("its stages do not fit its classes or prototypes"))
	}
	m.toKnown, m.toScores, m.known, m.blockRows = head, tail, newKnown(spec.Known, aside), blockRows(headValues+tailValues+asideValues)
	return nil
}

func fittedChain(stages []modelfmt.Stage, in Shape) (chain *Chain, out Shape, values int64, err error) {
	if chain, err = NewChain(stages); err != nil {
		return nil, Shape{}, 0, err
	}
	if out, values, err = chain.measure(in); err != nil {
		return nil, Shape{}, 0, modelfmt.Invalid(err)
	}
	return chain, out, values, nil
}

// InputShape returns the shape in which the first stage receives a picture of the given size, or a row.
func InputShape(in modelfmt.Input, width, height int) Shape {
	switch {
	case in.Kind == modelfmt.Table:
		return Vector(in.Channels)
	case in.Width > 0:
		return Shape{in.Channels, in.Height, in.Width}
	}
	shrink := min(1, math.Sqrt(float64(in.MaxPixels)/float64(width)/float64(height)))
	return Shape{in.Channels, max(1, int(float64(height)*shrink)), max(1, int(float64(width)*shrink))}
}

// EmbeddingLen is the number of values in an embedding, or 0 where the model has none.
func (m *Model) EmbeddingLen() int { return m.embeddingLen }

// Reserved labels stand in results where there is no name. No class or person may be called by one.
const (
	Unknown = "unknown"
	NoFace  = "no-face"
	Spoof   = "spoof"
	Failed  = "error"
)

// IsReserved reports whether a label, in lower case, is one of the reserved ones.
func IsReserved(label string) bool {
	return slices.Contains([]string{Unknown, NoFace, Spoof, Failed}, label)
}

// CanClassify returns an error that says why, if the model has no classes.
func (m *Model) CanClassify() error {
	if m.known == nil {
		return hint.Errorf("use `facerec enroll` and `facerec identify`, or add classes with `facerec train --backbone`", "this model has no classes")
	}
	return nil
}

// CanEmbed returns an error that says why, if the model has no embedding.
func (m *Model) CanEmbed() error {
	if m.toEmbedding == nil {
		return hint.Errorf("import it with --embedder, or train on it with `facerec train --backbone`", "this model has no embedding")
	}
	return nil
}
