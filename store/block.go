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
		if p != nil {
			out = appendFloats(appendFingerprints(appendEntry(out, place, p), p.Fingerprints), p.Template)
		}
	}
	return out
}

// appendEntry appends a record as far as the end of its note.
func appendEntry(out []byte, place int, p *Person) []byte {
	out = append(out, byte(place))
	out = le.AppendUint16(out, uint16(len(p.Name)))
	out = le.AppendUint16(out, uint16(len(p.Note)))
	out = le.AppendUint16(out, uint16(len(p.Fingerprints)))
	out = le.AppendUint32(out, uint32(p.Photos))
	out = le.AppendUint32(out, math.Float32bits(p.Length))
	out = le.AppendUint64(out, uint64(toSeconds(p.Enrolled)))
	out = le.AppendUint64(out, uint64(toSeconds(p.Expires)))
	return append(append(out, p.Name...), p.Note...)
}

// packedEntry is what appendEntry writes, or "" for nobody. A gallery holds its entries in this form,
// as unpacking them all would take longer than decrypting them.
type packedEntry string

func (e packedEntry) name() string {
	return string(e[recordHead:][:le.Uint16([]byte(e[1:3]))])
}

func (e packedEntry) unpack() Entry {
	if e == "" {
		return Entry{}
	}
	head, name := []byte(e[:recordHead]), e.name()
	return Entry{
		Name:     name,
		Note:     string(e[recordHead+len(name):]),
		Photos:   int(le.Uint32(head[7:])),
		Enrolled: fromSeconds(int64(le.Uint64(head[15:]))),
		Expires:  fromSeconds(int64(le.Uint64(head[23:]))),
	}
}

// record is one person's part of a block.
type record struct {
	place                  int
	entry                  packedEntry
	length                 float32
	fingerprints, template []byte
}

func (r record) person() *Person {
	p := &Person{r.entry.unpack(), make([]float32, len(r.template)/4), r.length, readFingerprints(nil, r.fingerprints)}
	readFloats(p.Template, r.template)
	return p
}

// blockDecoder reuses its memory from one block to the next.
type blockDecoder struct {
	records []record
	entries []byte
	ends    []int
}

// decode reports whether a block is well formed. The records last until the next call, and their
// slices are parts of data. Their entries are copies, which share one allocation.
func (d *blockDecoder) decode(data []byte, dim int) ([]record, bool) {
	d.records, d.entries, d.ends = d.records[:0], d.entries[:0], d.ends[:0]
	for previous, places := -1, peoplePerBlock(dim); len(data) > 0; {
		if len(data) < recordHead {
			return nil, false
		}
		place, name, note, prints := int(data[0]), int(le.Uint16(data[1:])), int(le.Uint16(data[3:])), 8*int(le.Uint16(data[5:]))
		entry := recordHead + name + note
		if place <= previous || place >= places || name == 0 || len(data) < entry+prints+4*dim {
			return nil, false
		}
		d.entries = append(d.entries, data[:entry]...)
		d.ends = append(d.ends, len(d.entries))
		d.records = append(d.records, record{place, "", math.Float32frombits(le.Uint32(data[11:])), data[entry:][:prints], data[entry+prints:][:4*dim]})
		previous, data = place, data[entry+prints+4*dim:]
	}
	entries, start := packedEntry(d.entries), 0
	for i, end := range d.ends {
		d.records[i].entry, start = entries[start:end], end
	}
	return d.records, true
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
