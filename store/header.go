package store

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"time"
)

// The file holds one bucket, with a plain header, a sealed manifest, and sealed blocks of people.
const (
	formatVersion = 1

	bucketName  = "gallery"
	headerKey   = "header"
	manifestKey = "manifest"

	maxValueSize = 64 << 20
	maxModelID   = 256
)

// Limits on a gallery.
const (
	MaxPeople = 2_000_000
	MaxDim    = 1 << 18
)

// Model names the embedding that a gallery's templates are made of.
type Model struct {
	// ID is the model file's embedding ID.
	ID string
	// Dim is the number of values in an embedding.
	Dim int
}

func (m Model) valid() bool {
	return m.ID != "" && len(m.ID) <= maxModelID && m.Dim > 0 && m.Dim <= MaxDim
}

// otherModel explains that the people in a file were enrolled with has, and not with wanted.
func otherModel(file string, has, wanted Model) error {
	describe := func(m Model) string { return fmt.Sprintf("%.12s", m.ID) }
	if describe(has) == describe(wanted) {
		describe = func(m Model) string { return fmt.Sprintf("%s (%d values)", m.ID, m.Dim) }
	}
	return failure(ErrOtherModel, "pass the original model with --model, or enroll again into a new gallery",
		"%s was enrolled with model %s, but the model in use is %s", file, describe(has), describe(wanted))
}

// header is all that can be read without the key.
type header struct {
	model Model
	salt  [16]byte
	// keyCheck tells a wrong key from damage.
	keyCheck [8]byte
}

const headerFixed = 4 + 4 + 16 + 8

func newHeader(model Model) header {
	h := header{model: model}
	_, _ = rand.Read(h.salt[:])
	return h
}

func (h header) encode() []byte {
	out := le.AppendUint32(le.AppendUint32(nil, formatVersion), uint32(h.model.Dim))
	out = append(append(append(out, h.salt[:]...), h.keyCheck[:]...), h.model.ID...)
	return le.AppendUint32(out, crc32.ChecksumIEEE(out))
}

func (l *layout) header() (header, error) {
	raw, err := l.read(nil, l.values[headerKey])
	if err != nil {
		return header{}, err
	}
	body := len(raw) - 4
	if body < 4 || crc32.ChecksumIEEE(raw[:body]) != le.Uint32(raw[body:]) {
		return header{}, l.damaged("its header is broken")
	}
	if version := le.Uint32(raw); version != formatVersion {
		return header{}, newerFormat(l.file.Name(), int64(version))
	}
	var h header
	if body > headerFixed {
		h = header{Model{string(raw[headerFixed:body]), int(le.Uint32(raw[4:]))}, [16]byte(raw[8:]), [8]byte(raw[24:])}
	}
	if !h.model.valid() {
		return header{}, l.damaged("its header names no model")
	}
	return h, nil
}

// tag is the cipher's authentication tag, which identifies one sealing of a block.
type tag [16]byte

// manifest names the current sealing of every block, so that a missing, stale or swapped one is
// noticed, and so that a reader can tell which have changed.
type manifest struct {
	// clock is the latest time at which the gallery was written.
	clock  time.Time
	blocks []tag
}

func (m manifest) encode() []byte {
	out := le.AppendUint64(make([]byte, 0, 8+len(m.blocks)*len(tag{})), uint64(toSeconds(m.clock)))
	for _, t := range m.blocks {
		out = append(out, t[:]...)
	}
	return out
}

func decodeManifest(raw []byte) (m manifest, ok bool) {
	if len(raw)%len(tag{}) != 8 {
		return m, false
	}
	m.clock = fromSeconds(int64(le.Uint64(raw)))
	for raw = raw[8:]; len(raw) > 0; raw = raw[len(tag{}):] {
		m.blocks = append(m.blocks, tag(raw))
	}
	return m, true
}

// blockKey differs for each sealing, so a block can be written before the manifest that adopts it.
func blockKey(number int, t tag) string {
	return string(append(blockLabel(number), t[:]...))
}

// blockLabel is big-endian so that new blocks sort last.
func blockLabel(number int) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, 5+len(tag{})), 'b'), uint32(number))
}
