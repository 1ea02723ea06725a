package modelfmt

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"facerec/internal/hint"
)

// Version is the format that this package writes, and the newest that it reads.
const Version = 1

// Limits on a model file.
const (
	MaxFileSize   = 1<<31 - 1
	MaxHeaderSize = 8 << 20
	maxObjects    = 100_000 // in the header; each costs far more memory than its two braces
)

const (
	magic      = "FACEREC\x00"
	prefixSize = 24
	alignment  = 64
)

// The ways in which a file can be wrong. Test for them with errors.Is.
var (
	ErrNotModel  = errors.New("not a facerec model")
	ErrNewer     = errors.New("model is from a newer facerec")
	ErrTruncated = errors.New("model file is cut short")
	ErrDamaged   = errors.New("model file is damaged")
	ErrInvalid   = errors.New("model is not valid")
)

const copyAgain = "copy the model again from where it was made, or train or import it again"

// Invalid wraps a fault in a model's contents as ErrInvalid.
func Invalid(fault error) error { return hint.Errorf(copyAgain, "%w: %w", ErrInvalid, fault) }

func checksum(file []byte) uint32 {
	return crc32.Checksum(file[16:], crc32.MakeTable(crc32.Castagnoli))
}

func aligned(offset int64) int64 { return (offset + alignment - 1) / alignment * alignment }

// Encode returns the bytes of a model file. Equal models give equal bytes.
func Encode(m *Model) ([]byte, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	header, err := json.Marshal(m)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	size := int64(prefixSize + len(header))
	for _, t := range m.tensors() {
		size = aligned(size) + int64(len(t.Data))
	}
	if size > MaxFileSize || oversized(header) {
		return nil, hint.Errorf("use fewer dimensions, classes or columns", "model of %d MB is too large for the format", size>>20)
	}
	file := append(make([]byte, prefixSize, size), header...)
	for _, t := range m.tensors() {
		file = append(file[:aligned(int64(len(file)))], t.Data...)
	}
	copy(file, magic)
	binary.LittleEndian.PutUint32(file[8:], Version)
	binary.LittleEndian.PutUint32(file[16:], uint32(size))
	binary.LittleEndian.PutUint32(file[20:], uint32(len(header)))
	binary.LittleEndian.PutUint32(file[12:], checksum(file))
	return file, nil
}

func oversized(header []byte) bool {
	return len(header) > MaxHeaderSize || bytes.Count(header, []byte("{")) > maxObjects
}

// Decode checks and parses a model file. The model's tensors are parts of file, not copies.
func Decode(file []byte) (*Model, error) {
	header, err := checkedHeader(file)
	if err != nil {
		return nil, err
	}
	m := new(Model)
	if err := json.Unmarshal(header, m); err != nil {
		return nil, Invalid(err)
	}
	end := int64(prefixSize + len(header))
	for _, t := range m.tensors() {
		size, err := t.byteSize()
		if err != nil {
			return nil, Invalid(err)
		}
		start := aligned(end)
		if end = start + size; end > int64(len(file)) {
			return nil, Invalid(errors.New("its tensors are larger than the file"))
		}
		t.Data = file[start:end:end]
	}
	if end != int64(len(file)) {
		return nil, Invalid(errors.New("its tensors are smaller than the file"))
	}
	if err := m.Validate(); err != nil {
		return nil, err
	}
	return m, nil
}

func checkedHeader(file []byte) ([]byte, error) {
	if !bytes.HasPrefix([]byte(magic), file[:min(len(file), len(magic))]) {
		return nil, hint.Errorf("models come from `facerec train`, `facerec import` (for ONNX files) and `facerec pull`", "%w", ErrNotModel)
	}
	if len(file) < prefixSize {
		return nil, hint.Errorf(copyAgain, "%w: it has %d bytes", ErrTruncated, len(file))
	}
	word := func(offset int) int64 { return int64(binary.LittleEndian.Uint32(file[offset:])) }
	version, sum, size, headerSize := word(8), word(12), word(16), word(20)
	switch {
	case version > Version:
		return nil, hint.Errorf("upgrade facerec", "%w: it has format %d, and this one reads up to %d", ErrNewer, version, Version)
	case size > int64(len(file)):
		return nil, hint.Errorf(copyAgain, "%w: it has %d of %d bytes", ErrTruncated, len(file), size)
	case version == 0 || size < int64(len(file)) || sum != int64(checksum(file)):
		return nil, hint.Errorf(copyAgain, "%w: its checksum does not match", ErrDamaged)
	case prefixSize+headerSize > size || oversized(file[prefixSize:prefixSize+headerSize]):
		return nil, Invalid(errors.New("its header is too large"))
	}
	return file[prefixSize : prefixSize+headerSize], nil
}

// tensors lists the model's tensors in the order in which the file holds them.
func (m *Model) tensors() []*Tensor {
	all := m.Detector.appendTensors(nil)
	all = m.Liveness.appendTensors(all)
	for i := range m.Stages {
		all = m.Stages[i].appendTensors(all)
	}
	if m.Embedding != nil {
		all = m.Embedding.Typical.appendTensors(all)
	}
	if m.Known != nil {
		all = (&Stage{Parts: m.Known.Stages}).appendTensors(all)
		all = append(all, m.Known.Prototypes)
	}
	return all
}

func (s *Stage) appendTensors(all []*Tensor) []*Tensor {
	if s == nil {
		return all
	}
	for _, name := range slices.Sorted(maps.Keys(s.Tensors)) {
		all = append(all, s.Tensors[name])
	}
	for i := range s.Parts {
		all = s.Parts[i].appendTensors(all)
	}
	return all
}

// Size is the number of bytes in the tensors of the stage and its parts.
func (s *Stage) Size() int {
	size := 0
	for _, t := range s.appendTensors(nil) {
		size += len(t.Data)
	}
	return size
}
