package roster

import (
	"cmp"
	"encoding/binary"
	"errors"
	"image"
	"slices"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/preprocess"
	"facerec/store"
)

// ErrNoFace is matched by the error of a photo in which no face was found.
var ErrNoFace = errors.New("no face was found")

// Photo is what enrolment needs of a picture. It holds no pixels.
type Photo struct {
	Source string
	// Err says why the photo is of no use. For one that could not be read, set it along with Source.
	Err error

	fingerprint store.Fingerprint
	size        image.Point
	faces       []candidate // the largest first
}

type candidate struct {
	box       image.Rectangle
	embedding []float32
	// flaw says why the face is too poor to enrol.
	flaw error
}

// Examine finds, measures and embeds the faces in a picture. This is the slow part of enrolment, and
// needs no gallery.
func Examine(session *infer.Session, source string, frame *preprocess.Frame, minFace int) Photo {
	faces, err := session.Find(frame, minFace)
	if err == nil && len(faces) == 0 {
		err = hint.Errorf("use a photo that shows the whole face, from the front", "%w", ErrNoFace)
	}
	if err != nil {
		return Photo{Source: source, Err: err}
	}
	photo := Photo{Source: source, fingerprint: fingerprint(frame), size: image.Pt(frame.Size())}
	for _, face := range faces {
		flaw := cmp.Or(session.Typical(frame), session.Quality(frame, face).Err())
		embedding, err := session.Embed(frame, face)
		if err != nil {
			return Photo{Source: source, Err: err}
		}
		photo.faces = append(photo.faces, candidate{face.Box, slices.Clone(embedding), flaw})
	}
	return photo
}

// fingerprint hashes a thumbnail, so that a photo is the same under another name or with other metadata.
func fingerprint(frame *preprocess.Frame) store.Fingerprint {
	thumbnail := preprocess.NewPlanes(1, 32, 32)
	frame.ResizeTo(thumbnail)
	w, h := frame.Size()
	data := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(w)), uint64(h))
	for _, v := range thumbnail.Data {
		data = append(data, byte(v+0.5))
	}
	return store.FingerprintOf(data)
}

// hasSubject reports whether the largest face clearly dominates: by twice the area of any other.
func (p *Photo) hasSubject() bool {
	area := func(i int) int { return p.faces[i].box.Dx() * p.faces[i].box.Dy() }
	return len(p.faces) == 1 || len(p.faces) > 1 && area(0) >= 2*area(1)
}
