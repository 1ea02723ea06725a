package store

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"filippo.io/age"
)

// An export is JSON, one object a line: an exportHead, an exportPerson for each, and an exportEnd.
const exportFormat = "facerec-gallery"

type exportHead struct {
	Format  string `json:"format"`
	Version int64  `json:"version"`
	Model   string `json:"model"`
	Dim     int    `json:"dim"`
}

type exportPerson struct {
	Name     string    `json:"name,omitempty"`
	Note     string    `json:"note,omitempty"`
	Enrolled time.Time `json:"enrolled,omitzero"`
	Expires  time.Time `json:"expires,omitzero"`
	Photos   int       `json:"photos,omitempty"`
	Length   float32   `json:"length,omitempty"`
	// Fingerprints and Template are little-endian, and so base64 in the text.
	Fingerprints []byte `json:"fingerprints,omitempty"`
	Template     []byte `json:"template,omitempty"`
}

type exportEnd struct {
	People *int `json:"people"`
	// SHA256 covers the lines before it, without their line ends. Other programs may leave it out.
	SHA256 string `json:"sha256,omitempty"`
}

const (
	// exportWorkFactor makes scrypt take 64 MB, which the smallest Raspberry Pi can spare.
	exportWorkFactor = 16
	// maxWorkFactor is that of the age command, which takes 256 MB.
	maxWorkFactor = 18
)

// Export writes the named people, or everybody where names is empty, and returns how many. With a
// passphrase the output is an age file. With "" it is plain text, which anybody can read.
func (g *Gallery) Export(w io.Writer, passphrase string, names ...string) (int, error) {
	// The buffer holds back age's header, so that a refused export writes nothing.
	out := bufio.NewWriterSize(w, 64<<10)
	plain, finish := io.Writer(out), func() error { return nil }
	if passphrase != "" {
		recipient, err := age.NewScryptRecipient(passphrase)
		if err != nil {
			return 0, err
		}
		recipient.SetWorkFactor(exportWorkFactor)
		encrypted, err := age.Encrypt(out, recipient)
		if err != nil {
			return 0, err
		}
		plain, finish = encrypted, encrypted.Close
		runtime.GC() // The snapshot can then reuse scrypt's memory.
	}
	s, err := g.snapshot(names)
	if err != nil {
		return 0, err
	}
	people, err := s.write(plain)
	if err != nil {
		return 0, err
	}
	return people, cmp.Or(finish(), out.Flush())
}

// snapshot is a copy of sealed blocks, so that a slow destination holds up no writer.
type snapshot struct {
	*opener
	model  Model
	tags   []tag
	sealed [][]byte
	// slots are those to export. Where it is empty, all are.
	slots map[int]bool
}

func (g *Gallery) snapshot(names []string) (s snapshot, err error) {
	file, _, err := openFile(g.path, os.O_RDONLY)
	if err != nil {
		return s, err
	}
	defer file.Close()
	err = readSteadily(file, g.options.Patience, func() error {
		g.mu.Lock()
		defer g.mu.Unlock()
		l, err := g.load(file, false)
		if err != nil {
			return err
		}
		s = snapshot{g.opener(), g.header.model, slices.Clone(g.manifest.blocks), make([][]byte, len(g.manifest.blocks)), map[int]bool{}}
		for _, name := range names {
			slot, err := g.view().Lookup(name)
			if err != nil {
				return err
			}
			s.slots[slot] = true
		}
		for number, t := range s.tags {
			if s.sealed[number], err = l.read(nil, l.values[blockKey(number, t)]); err != nil {
				return err
			}
		}
		// Only a later commit frees these pages, so without one the copy is whole.
		metas, err := readMetas(file)
		if err == nil && metas != l.metas {
			err = l.damaged("it changed while it was read")
		}
		return err
	})
	return s, err
}

func (s snapshot) write(w io.Writer) (people int, err error) {
	var line bytes.Buffer
	encoder, sum := json.NewEncoder(&line), sha256.New()
	writeLine := func(value any) {
		if line.Reset(); err == nil {
			err = encoder.Encode(value)
		}
		if err == nil {
			sum.Write(line.Bytes()[:line.Len()-1])
			_, err = w.Write(line.Bytes())
		}
	}
	writeLine(exportHead{exportFormat, formatVersion, s.model.ID, s.model.Dim})
	for number := 0; number < len(s.tags) && err == nil; number++ {
		records, damage := s.open(s.sealed[number], number, s.tags[number])
		for _, r := range records {
			if len(s.slots) == 0 || s.slots[number*peoplePerBlock(s.dim)+r.place] {
				e := r.entry.unpack()
				writeLine(&exportPerson{e.Name, e.Note, e.Enrolled, e.Expires, e.Photos, r.length, r.fingerprints, r.template})
				people++
			}
		}
		s.sealed[number], err = nil, errors.Join(err, damage)
	}
	writeLine(exportEnd{&people, hex.EncodeToString(sum.Sum(nil))})
	return people, err
}
