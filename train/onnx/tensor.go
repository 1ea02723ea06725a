package onnx

import (
	"encoding/binary"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// encoded is a TensorProto. It is decoded only if an output needs it.
type encoded struct {
	shape   []int
	kind    int
	raw     []byte
	message []byte
	// place holds the location, offset and length of elements that are kept in another file.
	place map[string]string
}

type elementType struct {
	width   int
	integer bool
	// field lists the elements, in the form of wire, where they are not raw bytes.
	field  protowire.Number
	wire   protowire.Type
	decode func(bits uint64) float32
}

// elementTypes is indexed by TensorProto.DataType.
var elementTypes = map[int]elementType{
	1:  {4, false, 4, protowire.Fixed32Type, func(b uint64) float32 { return math.Float32frombits(uint32(b)) }},
	2:  {1, true, 5, protowire.VarintType, func(b uint64) float32 { return float32(uint8(b)) }},
	3:  {1, true, 5, protowire.VarintType, func(b uint64) float32 { return float32(int8(b)) }},
	4:  {2, true, 5, protowire.VarintType, func(b uint64) float32 { return float32(uint16(b)) }},
	5:  {2, true, 5, protowire.VarintType, func(b uint64) float32 { return float32(int16(b)) }},
	6:  {4, true, 5, protowire.VarintType, func(b uint64) float32 { return float32(int32(b)) }},
	7:  {8, true, 7, protowire.VarintType, func(b uint64) float32 { return float32(int64(b)) }},
	9:  {1, true, 5, protowire.VarintType, func(b uint64) float32 { return float32(b & 1) }},
	10: {2, false, 5, protowire.VarintType, fromFloat16},
	11: {8, false, 10, protowire.Fixed64Type, func(b uint64) float32 { return float32(math.Float64frombits(b)) }},
	16: {2, false, 5, protowire.VarintType, func(b uint64) float32 { return math.Float32frombits(uint32(b) << 16) }},
}

func fromFloat16(bits uint64) float32 {
	sign, rest := uint32(bits&0x8000)<<16, uint32(bits&0x7fff)<<13
	if bits&0x7c00 == 0x7c00 {
		return math.Float32frombits(sign | 0x7f800000 | rest)
	}
	return math.Float32frombits(sign|rest) * 0x1p112 // the difference between the exponents' biases
}

func (r *reader) tensor(message []byte) *encoded {
	t := &encoded{message: message}
	for f := range r.items(message) {
		switch f.number {
		case 1:
			t.shape = r.appendInts(t.shape, f)
		case 2:
			t.kind = f.int()
		case 9:
			t.raw = f.bytes
		case 13:
			if t.place == nil {
				t.place = map[string]string{}
				r.external = append(r.external, t)
			}
			t.place[string(r.find(f.bytes, 1).bytes)] = string(r.find(f.bytes, 2).bytes)
		}
	}
	return t
}

// attach reads the weights that are kept in other files.
func (r *reader) attach(beside fs.FS, digest io.Writer) {
	const advice = "keep the network's data file beside it, under the name that it was exported with"
	files := map[string][]byte{}
	for _, t := range r.external {
		name := path.Clean(t.place["location"])
		data, known := files[name]
		if !known {
			if beside == nil || !fs.ValidPath(name) {
				refuse(advice, "its weights are in %q, which is not beside it", name)
			}
			file, err := beside.Open(name)
			if err == nil {
				data, err = r.hold(file)
				file.Close()
			}
			if err != nil {
				refuse(advice, "its weights are in %q: %w", name, err)
			}
			files[name], r.size = data, r.size+len(data)
			_, _ = digest.Write(data)
		}
		offset := t.placeNumber("offset", 0)
		length := t.placeNumber("length", len(data)-offset)
		if offset < 0 || length < 0 || length > len(data)-offset {
			refuse(exportAgain, "%q is too short for the weights that it should hold", name)
		}
		t.raw = data[offset : offset+length]
	}
}

func (t *encoded) placeNumber(key string, otherwise int) int {
	if t.place[key] == "" {
		return otherwise
	}
	n, err := strconv.Atoi(t.place[key])
	if err != nil {
		return -1
	}
	return n
}

// decode turns a stored tensor into a constant.
func (c *compiler) decode(t *encoded) *value {
	kind, known := elementTypes[t.kind]
	supported(known, "tensors of ONNX's element type %d", t.kind)
	n := count(t.shape)
	require(n <= len(t.raw)/kind.width || n <= len(t.message), "a tensor of shape %v lacks its elements", t.shape)
	v := c.constant(t.shape)
	v.integer = kind.integer
	if len(t.raw) > 0 {
		require(len(t.raw) == n*kind.width, "a tensor of shape %v has %d bytes", t.shape, len(t.raw))
		for i := range v.data {
			var bits [8]byte
			copy(bits[:], t.raw[i*kind.width:(i+1)*kind.width])
			v.data[i] = kind.decode(binary.LittleEndian.Uint64(bits[:]))
		}
	} else {
		v.data = v.data[:0]
		for f := range fields(t.message) {
			if f.number == kind.field {
				for bits := range f.scalars(kind.wire) {
					require(len(v.data) < n, "a tensor has more elements than its shape")
					v.data = append(v.data, kind.decode(bits))
				}
			}
		}
		require(len(v.data) == n, "a tensor of shape %v has %d elements", t.shape, len(v.data))
	}
	require(!slices.ContainsFunc(v.data, func(x float32) bool { return x != x }), "a weight is NaN")
	return v
}
