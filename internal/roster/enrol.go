package roster

import (
	"errors"
	"image"
	"slices"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/store"
)

// Applicant is a name, and photos from Examine to enrol under it.
type Applicant struct {
	Name   string
	Photos []Photo
}

// EnrolOptions apply to every applicant of one call.
type EnrolOptions struct {
	// Replace drops a person's earlier photos, if at least one new photo is accepted.
	Replace bool
	// LookAlike accepts a face that is already enrolled under another name, as a twin's is.
	LookAlike bool
	// Details are set for each person of whom a photo is accepted.
	Details store.Details
}

// Outcome is what became of an applicant.
type Outcome struct {
	// Name is spelt as in the gallery.
	Name string
	// New reports whether the person was added, and Photos how many the gallery now has of them.
	New    bool
	Photos int
	// Expired reports that photos were accepted, and yet the person will be unknown.
	Expired bool
	// Verdicts are in the order of the applicant's photos.
	Verdicts []Verdict
}

// Verdict is what became of a photo.
type Verdict struct {
	Source string
	// Err says why the photo was refused.
	Err error
	// Added is false for a refused photo, and for one that was enrolled already.
	Added bool
	// Box is the face that was taken, and Score its cosine with the person's template.
	Box   image.Rectangle
	Score float32
}

// Enrol adds the photos that pass the guards to their people, in one transaction. A refused photo or
// name is no error, but a verdict.
func (r *Roster) Enrol(applicants []Applicant, options EnrolOptions) ([]Outcome, error) {
	if err := r.model.CanIdentify(); err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(applicants))
	err := r.Update(func(v View, tx *store.Tx) (err error) {
		for i := 0; i < len(applicants) && err == nil; i++ {
			e := enrolment{EnrolOptions: options, view: v, tx: tx, calibration: r.calibration()}
			outcomes[i], err = e.enrol(applicants[i])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return outcomes, nil
}

// enrolment is the work on one applicant.
type enrolment struct {
	EnrolOptions
	view        View
	tx          *store.Tx
	calibration infer.Calibration

	person store.Person
	// chosen has each photo's face, or nil where its verdict has an error.
	chosen   []*candidate
	verdicts []Verdict
}

func (e *enrolment) enrol(a Applicant) (Outcome, error) {
	e.chosen = make([]*candidate, len(a.Photos))
	for _, photo := range a.Photos {
		e.verdicts = append(e.verdicts, Verdict{Source: photo.Source, Err: photo.Err})
	}
	name, err := store.CleanName(a.Name)
	if err != nil {
		for i := range e.verdicts {
			e.verdicts[i].Err = err
		}
		return Outcome{Name: a.Name, Verdicts: e.verdicts}, nil
	}
	if e.person, err = e.tx.Get(name); errors.Is(err, store.ErrNotFound) {
		e.person.Name = name
	} else if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Name: e.person.Name, Photos: e.person.Photos, Verdicts: e.verdicts}
	if e.Replace {
		e.person = store.Person{Entry: e.person.Entry}
		e.person.Photos = 0
	}
	e.chooseFaces(a.Photos)
	if !e.LookAlike {
		e.refuseOthersFaces()
	}
	if !slices.ContainsFunc(e.chosen, func(face *candidate) bool { return face != nil }) {
		return outcome, nil
	}
	e.addFaces(a.Photos)
	e.Details.Apply(&e.person.Entry)
	outcome.New, outcome.Photos = outcome.Photos == 0, e.person.Photos
	err = e.tx.Put(e.person)
	slot, stored := e.view.Find(name)
	outcome.Expired = stored && e.view.Expired(slot)
	return outcome, err
}

func (e *enrolment) refuse(photo int, why error) { e.chosen[photo], e.verdicts[photo].Err = nil, why }

// chooseFaces picks the person's face in each photo. An enrolled template has the last word on who
// that is, however many new photos show somebody else.
func (e *enrolment) chooseFaces(photos []Photo) {
	samePerson, reference := e.calibration.SamePerson(), e.person.Template
	if reference == nil {
		var distinct []*Photo
		seen := map[store.Fingerprint]bool{}
		for i := range photos {
			if photo := &photos[i]; len(photo.faces) > 0 && !seen[photo.fingerprint] {
				distinct, seen[photo.fingerprint] = append(distinct, photo), true
			}
		}
		reference = consensus(distinct, samePerson)
	}
	for i := range photos {
		if photos[i].Err != nil {
			continue
		}
		if len(photos[i].faces) == 0 {
			e.refuse(i, ErrNoFace)
		} else if face, err := photos[i].choose(e.person.Name, reference, samePerson); err != nil {
			e.refuse(i, err)
		} else {
			e.chosen[i] = face
		}
	}
}

// refuseOthersFaces refuses what would be identified as somebody else. A new person's photos are
// judged together, by their mean cosine, and an enrolled person's one by one.
func (e *enrolment) refuseOthersFaces() {
	if e.person.Template != nil {
		for i, face := range e.chosen {
			if face == nil {
				continue
			}
			if other := e.nearestOther(face.embedding); other.Score > kernel.Dot(face.embedding, e.person.Template) {
				e.refuseIfNamed(i, other)
			}
		}
		return
	}
	sum, n := make([]float32, e.view.Model().Dim), 0
	for _, face := range e.chosen {
		if face != nil {
			kernel.Axpy(sum, 1, face.embedding)
			n++
		}
	}
	if n == 0 {
		return
	}
	kernel.Scale(sum, 1/float32(n))
	other := e.nearestOther(sum)
	for i, face := range e.chosen {
		if face != nil {
			e.refuseIfNamed(i, other)
		}
	}
}

func (e *enrolment) refuseIfNamed(photo int, other Neighbour) {
	if other.Name != "" && other.Score >= e.calibration.Threshold(e.view.Len(), 0) {
		e.refuse(photo, hint.Errorf("add the photo under that name, or rename that person; for a twin, use --look-alike",
			"this face is already enrolled as %q", other.Name))
	}
}

// nearestOther has no name where nobody else is enrolled.
func (e *enrolment) nearestOther(embedding []float32) Neighbour {
	for _, other := range e.view.NearestOfAll(embedding, 2) {
		if other.Name != e.person.Name {
			return other
		}
	}
	return Neighbour{}
}

func (e *enrolment) addFaces(photos []Photo) {
	for i, face := range e.chosen {
		if face != nil {
			e.verdicts[i].Added = e.person.AddPhoto(face.embedding, photos[i].fingerprint)
		}
	}
	for i, face := range e.chosen {
		if face != nil {
			e.verdicts[i].Box, e.verdicts[i].Score = face.box, kernel.Dot(face.embedding, e.person.Template)
		}
	}
}
