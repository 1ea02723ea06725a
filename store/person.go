package store

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"time"
	"unicode/utf8"
)

// Entry is what a gallery knows of a person, apart from their face.
type Entry struct {
	Name string `json:"name"`
	// Note is free text, such as a reference to the person's consent.
	Note string `json:"note,omitempty"`
	// Enrolled is set when the person is first stored.
	Enrolled time.Time `json:"enrolled"`
	// Expires is the first instant at which the person is no longer recognised. Zero means never.
	Expires time.Time `json:"expires,omitzero"`
	// Photos counts the embeddings that went into the template.
	Photos int `json:"photos"`
}

// Details are changes to an entry. A nil field is left as it is.
type Details struct {
	Note    *string
	Expires *time.Time
}

// Apply makes the changes.
func (d Details) Apply(e *Entry) {
	if d.Note != nil {
		e.Note = *d.Note
	}
	if d.Expires != nil {
		e.Expires = *d.Expires
	}
}

// Person is an entry with its face.
type Person struct {
	Entry
	// Template is the normalised mean of the photos' unit embeddings.
	Template []float32
	// Length is the length of those embeddings' sum, which lets more be added.
	Length float32
	// Fingerprints identify the latest photos, at most MaxFingerprints.
	Fingerprints []Fingerprint
}

// Fingerprint identifies a photo, and reveals nothing of it.
type Fingerprint uint64

// MaxFingerprints is the number of a person's photos that are noticed when they are added again.
const MaxFingerprints = 1024

// FingerprintOf hashes the bytes that identify a photo.
func FingerprintOf(photo []byte) Fingerprint {
	sum := sha256.Sum256(photo)
	return Fingerprint(binary.LittleEndian.Uint64(sum[:]))
}

// AddPhoto averages a unit embedding into the template. It reports false, and changes nothing, where
// the photo is already in it. The embedding must be as long as those before it.
func (p *Person) AddPhoto(embedding []float32, photo Fingerprint) bool {
	if slices.Contains(p.Fingerprints, photo) {
		return false
	}
	sum := slices.Clone(embedding)
	for i, v := range p.Template {
		sum[i] += v * p.Length
	}
	p.Length = float32(length(sum))
	for i := range sum {
		sum[i] /= p.Length
	}
	p.Template = sum
	p.Photos++
	p.Fingerprints = append(slices.Clip(p.Fingerprints[max(0, len(p.Fingerprints)+1-MaxFingerprints):]), photo)
	return true
}

func length(vector []float32) float64 {
	var squares float64
	for _, v := range vector {
		squares += float64(v) * float64(v)
	}
	return math.Sqrt(squares)
}

func (p Person) clone() *Person {
	p.Template, p.Fingerprints = slices.Clone(p.Template), slices.Clone(p.Fingerprints)
	return &p
}

// sameAs compares everything but the time of enrolment.
func (p *Person) sameAs(q *Person) bool {
	return p.Name == q.Name && p.Note == q.Note && p.Expires.Equal(q.Expires) && p.Photos == q.Photos &&
		p.Length == q.Length && slices.Equal(p.Template, q.Template) && slices.Equal(p.Fingerprints, q.Fingerprints)
}

// clean makes p what will read back from the file, or says why it cannot be stored.
func (p *Person) clean(dim int) error {
	var err error
	if p.Name, err = CleanName(p.Name); err != nil {
		return err
	}
	const again = "enroll the person again"
	switch {
	case !utf8.ValidString(p.Note) || utf8.RuneCountInString(p.Note) > MaxNote:
		return failure(ErrInvalid, "keep a reference in the note, and the document elsewhere",
			"the note on %q is not UTF-8 text of at most %d characters", p.Name, MaxNote)
	case len(p.Template) != dim:
		return failure(ErrInvalid, again, "the template of %q has %d values, but the model gives %d", p.Name, len(p.Template), dim)
	case !(math.Abs(length(p.Template)-1) < 1e-3):
		return failure(ErrInvalid, again, "the template of %q is not of unit length", p.Name)
	case p.Photos < 1 || p.Photos > 1e9 || len(p.Fingerprints) > MaxFingerprints || !(p.Length > 0 && p.Length <= 1.01*float32(p.Photos)):
		return failure(ErrInvalid, again, "the template of %q does not fit its count of photos", p.Name)
	}
	p.Enrolled, p.Expires = fromSeconds(toSeconds(p.Enrolled)), fromSeconds(toSeconds(p.Expires))
	return nil
}

// lastSecond is the end of the year 9999 in every time zone: JSON cannot spell a later one.
const lastSecond = 253402300799 - 24*60*60

// toSeconds keeps 0 for the zero time alone, so that no date long past reads back as "never".
func toSeconds(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return min(max(t.Unix(), 1), lastSecond)
}

func fromSeconds(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}
