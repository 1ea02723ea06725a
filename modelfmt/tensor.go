package modelfmt

import (
	"encoding/binary"
	"math"
	"unsafe"
)

// Type is the encoding of a tensor's elements. All are little-endian.
type Type string

// The element types. Int8 and Int16 are symmetric: each slice along the first axis has a float32 scale,
// and those scales come before the elements.
const (
	Float32 Type = "f32"
	Int16   Type = "q16"
	Int8    Type = "q8"
)

// Tensor is a row-major array.
type Tensor struct {
	Type  Type  `json:"type"`
	Shape []int `json:"shape"`
	// Data may be part of a mapped file: never write to it, and copy what must outlive the File.
	Data []byte `json:"-"`
}

func (t Type) width() int {
	switch t {
	case Float32:
		return 4
	case Int16:
		return 2
	case Int8:
		return 1
	}
	return 0
}

func (t Type) scaled() bool { return t == Int8 || t == Int16 }

// NewTensor encodes values as Float32, Int16 or Int8. Without a shape, the tensor is a vector.
func NewTensor(kind Type, values []float32, shape ...int) *Tensor {
	if len(shape) == 0 {
		shape = []int{len(values)}
	}
	t := &Tensor{Type: kind, Shape: shape}
	t.Data = make([]byte, t.scaleBytes()+len(values)*kind.width())
	if !kind.scaled() {
		for i, v := range values {
			binary.LittleEndian.PutUint32(t.Data[4*i:], math.Float32bits(v))
		}
		return t
	}
	top, elements, size := float32(int(1)<<(8*kind.width()-1)-1), t.Elements(), t.RowLen()
	for r := range shape[0] {
		var peak float32
		for _, v := range values[r*size : (r+1)*size] {
			peak = max(peak, v, -v)
		}
		scale := peak / top
		binary.LittleEndian.PutUint32(t.Data[4*r:], math.Float32bits(scale))
		for i := r * size; i < (r+1)*size && scale > 0; i++ {
			q := int16(max(-top, min(top, float32(math.Round(float64(values[i]/scale))))))
			if kind == Int8 {
				elements[i] = byte(q)
			} else {
				binary.LittleEndian.PutUint16(elements[2*i:], uint16(q))
			}
		}
	}
	return t
}

// Len is the number of elements.
func (t *Tensor) Len() int { return t.Shape[0] * t.RowLen() }

// RowLen is the number of elements in a slice along the first axis.
func (t *Tensor) RowLen() int {
	n := 1
	for _, size := range t.Shape[1:] {
		n *= size
	}
	return n
}

func (t *Tensor) scaleBytes() int {
	if t.Type.scaled() {
		return 4 * t.Shape[0]
	}
	return 0
}

// Elements returns the encoded elements without the scales.
func (t *Tensor) Elements() []byte { return t.Data[t.scaleBytes():] }

// Int8s returns the elements of an Int8 tensor, without copying them.
func (t *Tensor) Int8s() []int8 {
	elements := t.Elements()
	return unsafe.Slice((*int8)(unsafe.Pointer(unsafe.SliceData(elements))), len(elements))
}

// Scale returns what the integers in a row of an Int8 or Int16 tensor are multiplied by.
func (t *Tensor) Scale(row int) float32 {
	return math.Float32frombits(binary.LittleEndian.Uint32(t.Data[4*row:]))
}

// Floats decodes the tensor into new memory.
func (t *Tensor) Floats() []float32 {
	values, size := make([]float32, t.Len()), t.RowLen()
	for r := range t.Shape[0] {
		t.RowTo(values[r*size:(r+1)*size], r)
	}
	return values
}

// RowTo decodes one slice along the first axis into dst, which has RowLen elements.
func (t *Tensor) RowTo(dst []float32, row int) {
	src := t.Elements()[row*len(dst)*t.Type.width():]
	switch t.Type {
	case Float32:
		for i := range dst {
			dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(src[4*i:]))
		}
	case Int16:
		scale := t.Scale(row)
		for i := range dst {
			dst[i] = scale * float32(int16(binary.LittleEndian.Uint16(src[2*i:])))
		}
	case Int8:
		scale := t.Scale(row)
		for i, q := range src[:len(dst)] {
			dst[i] = scale * float32(int8(q))
		}
	}
}
