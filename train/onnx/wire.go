package onnx

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// huge stands for any larger integer, such as the end of a slice that runs to the last element.
const huge = 1 << 29

// field is one field of a protocol buffer: a scalar in bits, or a string, message or packed list in bytes.
type field struct {
	number protowire.Number
	packed bool
	bits   uint64
	bytes  []byte
}

func (f field) int() int { return int(max(-huge, min(huge, int64(f.bits)))) }

func fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for rest := message; len(rest) > 0; {
			number, kind, n := protowire.ConsumeTag(rest)
			var f field
			f, rest = consume(skip(rest, n), kind)
			if f.number = number; !yield(f) {
				return
			}
		}
	}
}

// find returns a field of a message, or an empty one.
func (r *reader) find(message []byte, number protowire.Number) (found field) {
	for f := range r.items(message) {
		if f.number == number {
			found = f
		}
	}
	return found
}

// scalars yields the elements of a repeated field, which writers may pack or not.
func (f field) scalars(kind protowire.Type) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if !f.packed {
			yield(f.bits)
			return
		}
		for rest := f.bytes; len(rest) > 0; {
			var element field
			if element, rest = consume(rest, kind); !yield(element.bits) {
				return
			}
		}
	}
}

func consume(data []byte, kind protowire.Type) (f field, rest []byte) {
	n := -1
	switch kind {
	case protowire.VarintType:
		f.bits, n = protowire.ConsumeVarint(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(data)
		f.bits = uint64(bits)
	case protowire.Fixed64Type:
		f.bits, n = protowire.ConsumeFixed64(data)
	case protowire.BytesType:
		f.packed = true
		f.bytes, n = protowire.ConsumeBytes(data)
	}
	return f, skip(data, n)
}

func skip(data []byte, n int) []byte {
	if n < 0 {
		refuse(exportAgain, "not an ONNX network, or one that is damaged or cut short")
	}
	return data[n:]
}
