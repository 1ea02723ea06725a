package store

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// People are sealed in blocks of about 32 KB: large enough that opening a gallery runs at the
// cipher's speed, and small enough that an enrolment rewrites little.
func peoplePerBlock(dim int) int { return min(max(8192/dim, 1), 64) }

// recordHead is the size of a record's fixed fields, which docs/gallery.md lists.
const recordHead = 31

var le = binary.LittleEndian

// encodeBlock appends a record for each place of the block that is taken.
func encodeBlock(out []byte, people []*Person) []byte {
	for place, p := range people {
		if p == nil {
			continue
		}
		out = append(out, byte(place))
		out = le.AppendUint16(out, uint16(len(p.Name)))
		out = le.AppendUint16(out, uint16(len(p.Note)))
		out = le.AppendUint16(out, uint16(len(p.Fingerprints)))
		out = le.AppendUint32(out, uint32(p.Photos))
		out = le.AppendUint32(out, math.Float32bits(p.Length))
		out = le.AppendUint64(out, uint64(toSeconds(p.Enrolled)))
		out = le.AppendUint64(out, uint64(toSeconds(p.Expires)))
		out = append(append(out, p.Name...), p.Note...)
		out = appendFloats(appendFingerprints(out, p.Fingerprints), p.Template)
	}
	return out
}

// decodeBlock calls visit with each record, in a Person whose slices it reuses. It reports whether
// the block was well formed.
func decodeBlock(data []byte, dim int, visit func(place int, p *Person)) bool {
	p := &Person{Template: make([]float32, dim)}
	for previous := -1; len(data) > 0; {
		if len(data) < recordHead {
			return false
		}
		head, rest := data[:recordHead], data[recordHead:]
		place, name, note, prints := int(head[0]), int(le.Uint16(head[1:])), int(le.Uint16(head[3:])), int(le.Uint16(head[5:]))
		if place <= previous || place >= peoplePerBlock(dim) || name == 0 || len(rest) < name+note+8*prints+4*dim {
			return false
		}
		p.Entry = Entry{
			Name:     string(rest[:name]),
			Note:     string(rest[name : name+note]),
			Photos:   int(le.Uint32(head[7:])),
			Enrolled: fromSeconds(int64(le.Uint64(head[15:]))),
			Expires:  fromSeconds(int64(le.Uint64(head[23:]))),
		}
		p.Length = math.Float32frombits(le.Uint32(head[11:]))
		rest = rest[name+note:]
		p.Fingerprints, rest = readFingerprints(p.Fingerprints[:0], rest[:8*prints]), rest[8*prints:]
		readFloats(p.Template, rest)
		visit(place, p)
		previous, data = place, rest[4*dim:]
	}
	return true
}

func appendFingerprints(out []byte, prints []Fingerprint) []byte {
	for _, f := range prints {
		out = le.AppendUint64(out, uint64(f))
	}
	return out
}

func readFingerprints(prints []Fingerprint, data []byte) []Fingerprint {
	for ; len(data) > 0; data = data[8:] {
		prints = append(prints, Fingerprint(le.Uint64(data)))
	}
	return prints
}

func appendFloats(out []byte, values []float32) []byte {
	out = slices.Grow(out, 4*len(values))
	for _, v := range values {
		out = le.AppendUint32(out, math.Float32bits(v))
	}
	return out
}

func readFloats(values []float32, data []byte) {
	if cpu.IsBigEndian {
		_, _ = binary.Decode(data, le, values)
		return
	}
	// A loop over the values would take as long as decrypting them.
	copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values)), data)
}
