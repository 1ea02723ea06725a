package store

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"facerec/internal/hint"
)

// Conflict says what Import does with somebody who is enrolled already, with other details, other
// photos or another name.
type Conflict int

// The ways to settle a conflict.
const (
	Refuse Conflict = iota
	Replace
	Keep
)

// ImportOptions configure Import.
type ImportOptions struct {
	// Source names the export in errors.
	Source string
	// Passphrase is called only if the export is encrypted.
	Passphrase func() (string, error)
	Conflict   Conflict
}

// Imported counts the people of an export by what became of them.
type Imported struct {
	Added    int `json:"added"`
	Replaced int `json:"replaced"`
	// Kept counts those who were enrolled already, and are left as they were.
	Kept int `json:"kept"`
}

// maxExportLine holds a person with the longest template and note.
const maxExportLine = 2 << 20

// Import adds the people of an export: all of them or, on any error, none. A gallery that does not
// exist yet, and that was opened without a model, becomes bound to the export's.
func (g *Gallery) Import(r io.Reader, options ImportOptions) (Imported, error) {
	in, err := openExport(r, options)
	if err != nil {
		return Imported{}, err
	}
	var counts Imported
	err = g.Update(func(tx *Tx) error {
		if tx.Model() == (Model{}) {
			g.seen, g.header.model = nil, in.model
		}
		if in.model != tx.Model() {
			return otherModel(in.source, in.model, tx.Model())
		}
		m := merger{tx: tx, conflict: options.Conflict, counts: &counts, seen: map[int]bool{}}
		for {
			p, err := in.next()
			if err != nil || p == nil {
				return err
			}
			if slot, ok := tx.Find(p.Name); ok && m.seen[slot] {
				return in.broken("%q appears twice", p.Name)
			}
			if err := m.merge(p); err != nil {
				return err
			}
			if slot, ok := tx.Find(p.Name); ok {
				m.seen[slot] = true
			}
		}
	})
	if err != nil {
		return Imported{}, err
	}
	return counts, nil
}

const ageStart = "age-encryption.org/"

// LooksLikeExport reports whether r starts as Export's output does.
func LooksLikeExport(r io.Reader) bool {
	start, _ := io.ReadAll(io.LimitReader(r, 64))
	return bytes.HasPrefix(start, []byte(ageStart)) || bytes.HasPrefix(start, []byte(`{"format":"`+exportFormat))
}

// exportReader parses an export.
type exportReader struct {
	source string
	model  Model
	lines  *bufio.Scanner
	line   int
	people int
	sum    hash.Hash
}

func openExport(r io.Reader, options ImportOptions) (*exportReader, error) {
	in := &exportReader{source: options.Source, sum: sha256.New()}
	if in.source == "" {
		in.source = "the export"
	}
	plain, err := in.decrypt(bufio.NewReader(r), options.Passphrase)
	if err != nil {
		return nil, err
	}
	in.lines = bufio.NewScanner(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)))
	in.lines.Buffer(make([]byte, 64<<10), maxExportLine)
	line, err := in.nextLine()
	var head exportHead
	if err != nil && in.lines.Err() != nil && !errors.Is(in.lines.Err(), bufio.ErrTooLong) {
		return nil, err
	}
	if json.Unmarshal(line, &head) != nil || head.Format != exportFormat {
		return nil, hint.Errorf("make one with `facerec gallery export`", "%s is not a gallery export", in.source)
	}
	if head.Version != formatVersion {
		return nil, newerFormat(in.source, head.Version)
	}
	if in.model = (Model{head.Model, head.Dim}); !in.model.valid() {
		return nil, in.broken("it names no model, or one with more than %d values", MaxDim)
	}
	in.sum.Write(line)
	return in, nil
}

func (in *exportReader) decrypt(r *bufio.Reader, ask func() (string, error)) (io.Reader, error) {
	var sealed io.Reader = r
	start, _ := r.Peek(len(armor.Header))
	if string(start) == armor.Header {
		sealed = armor.NewReader(r)
	} else if !bytes.HasPrefix(start, []byte(ageStart)) {
		return r, nil
	}
	if ask == nil {
		return nil, hint.Errorf("give its passphrase", "%s is encrypted", in.source)
	}
	passphrase, err := ask()
	if err != nil {
		return nil, err
	}
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, err
	}
	identity.SetMaxWorkFactor(maxWorkFactor)
	plain, err := age.Decrypt(sealed, identity)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, failure(ErrKey, "give the passphrase that it was exported with", "the passphrase does not open %s", in.source)
	}
	if err != nil {
		return nil, in.broken("%.200v", err)
	}
	return plain, nil
}

func (in *exportReader) broken(format string, args ...any) error {
	where := in.source
	if in.line > 0 {
		where = fmt.Sprintf("%s, line %d", in.source, in.line)
	}
	return failure(ErrDamaged, "nobody was imported; copy the export again, or make a new one", "%s: %w", where, fmt.Errorf(format, args...))
}

// nextLine returns the next line that is not blank, or nil at the end.
func (in *exportReader) nextLine() ([]byte, error) {
	for in.lines.Scan() && in.lines.Err() == nil {
		in.line++
		if line := bytes.TrimSpace(in.lines.Bytes()); len(line) > 0 {
			return line, nil
		}
	}
	if err := in.lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, in.broken("the next line is longer than %d bytes", maxExportLine)
	} else if err != nil {
		return nil, in.broken("%w", err)
	}
	return nil, nil
}

// next returns a person who is fit to store, or nil once the export has proved whole.
func (in *exportReader) next() (*Person, error) {
	line, err := in.nextLine()
	if err != nil {
		return nil, err
	}
	if line == nil {
		return nil, in.broken("it is cut short")
	}
	var record struct {
		exportPerson
		exportEnd
	}
	// A misspelt "expires" must not pass for none.
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&record); err != nil {
		return nil, in.broken("%.200v", err)
	}
	if decoder.InputOffset() != int64(len(line)) {
		return nil, in.broken("text follows the object")
	}
	if record.People != nil {
		return nil, in.finish(record.exportEnd)
	}
	in.sum.Write(line)
	in.people++
	r := record.exportPerson
	if len(r.Template) != 4*in.model.Dim || len(r.Fingerprints)%8 != 0 {
		return nil, in.broken("the template or fingerprints of %.80q have the wrong size", r.Name)
	}
	p := Person{Entry{r.Name, r.Note, r.Enrolled, r.Expires, r.Photos}, make([]float32, in.model.Dim), r.Length, readFingerprints(nil, r.Fingerprints)}
	if p.Photos == 0 && p.Length == 0 {
		p.Photos, p.Length = 1, 1
	}
	readFloats(p.Template, r.Template)
	if err := p.clean(in.model.Dim); err != nil {
		return nil, in.broken("%w", err)
	}
	return &p, nil
}

func (in *exportReader) finish(end exportEnd) error {
	if *end.People != in.people {
		return in.broken("it holds %d people, but counts %d", in.people, *end.People)
	}
	if end.SHA256 != "" && end.SHA256 != hex.EncodeToString(in.sum.Sum(nil)) {
		return in.broken("its checksum is wrong; if you edited it on purpose, delete the sha256 field")
	}
	line, err := in.nextLine()
	if line != nil {
		return in.broken("text follows its last line")
	}
	return err
}
