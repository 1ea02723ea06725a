package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"facerec/infer"
	"facerec/internal/kiosk"
	"facerec/internal/roster"
	"facerec/preprocess"
	"facerec/store"
)

func (s *Server) everybody() (people []store.Listed, err error) {
	err = s.People.View(func(v roster.View) error { people = v.List(); return nil })
	return people, err
}

func (s *Server) listPeople(q *request) (any, error) {
	offset, badOffset := q.count("offset", 0, store.MaxPeople)
	limit, badLimit := q.count("limit", 1000, 10_000)
	if err := errors.Join(badOffset, badLimit); err != nil {
		return nil, err
	}
	// A large gallery's list is as much work as a picture, so it waits in the same queue.
	var page struct {
		Total  int            `json:"total"`
		People []store.Listed `json:"people"`
	}
	err := s.limits.withSession(q.Context(), func(*infer.Session) error {
		people, err := s.everybody()
		if search := store.NameKey(q.fields.Get("search")); search != "" {
			people = slices.DeleteFunc(people, func(p store.Listed) bool { return !strings.Contains(store.NameKey(p.Name), search) })
		}
		page.Total = len(people)
		page.People = append([]store.Listed{}, people[min(offset, len(people)):min(offset+limit, len(people))]...)
		return err
	})
	return page, err
}

func listedIn(v *store.View, name string) (store.Listed, error) {
	slot, err := v.Lookup(name)
	if err != nil {
		return store.Listed{}, err
	}
	return store.Listed{Entry: v.Entry(slot), Expired: v.Expired(slot)}, nil
}

func (s *Server) listed(name string) (person store.Listed, err error) {
	err = s.People.View(func(v roster.View) error { person, err = listedIn(v.View, name); return err })
	return person, err
}

func (s *Server) getPerson(q *request) (any, error) { return s.listed(q.PathValue("name")) }

func (s *Server) removePerson(q *request) (any, error) {
	var person store.Listed
	err := s.People.Update(func(v roster.View, tx *store.Tx) (err error) {
		if person, err = listedIn(v.View, q.PathValue("name")); err != nil {
			return err
		}
		return tx.Remove(person.Name)
	})
	return map[string]string{"removed": person.Name}, err
}

func (s *Server) changePerson(q *request) (any, error) {
	var change struct {
		Name    *string `json:"name"`
		Note    *string `json:"note"`
		Expires *string `json:"expires"`
	}
	const form = `send JSON such as {"name":"Ada","note":"form 114","expires":"2031-05-17"}, with the fields to change`
	if len(q.files) != 1 || len(q.files[0].data) > maxField {
		return nil, refusal(http.StatusBadRequest, form, "the body is missing, or too long")
	}
	decoder := json.NewDecoder(bytes.NewReader(q.files[0].data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&change); err != nil {
		return nil, refusal(http.StatusBadRequest, form, "cannot read the body: %w", err)
	}
	if decoder.More() {
		return nil, refusal(http.StatusBadRequest, form, "text follows the object")
	}
	details, err := detailsOf(change.Note, change.Expires)
	if err != nil {
		return nil, err
	}
	var person store.Listed
	err = s.People.Update(func(v roster.View, tx *store.Tx) (err error) {
		name := q.PathValue("name")
		if err = tx.Amend(name, details); err == nil && change.Name != nil {
			name, err = *change.Name, tx.Rename(name, *change.Name)
		}
		if err == nil {
			person, err = listedIn(v.View, name)
		}
		return err
	})
	return person, err
}

func detailsOf(note, expires *string) (store.Details, error) {
	details := store.Details{Note: note}
	if expires == nil {
		return details, nil
	}
	at, err := store.ParseExpiry(*expires, time.Now())
	details.Expires = &at
	return details, err
}

func (q *request) optional(name string) *string {
	if !q.fields.Has(name) {
		return nil
	}
	return new(q.fields.Get(name))
}

func (q *request) enrolOptions() (options roster.EnrolOptions, err error) {
	var wrong [4]error
	_, wrong[0] = store.CleanName(q.PathValue("name"))
	options.Replace, wrong[1] = q.flag("replace")
	options.LookAlike, wrong[2] = q.flag("look_alike")
	options.Details, wrong[3] = detailsOf(q.optional("note"), q.optional("expires"))
	return options, errors.Join(wrong[:]...)
}

// examine prepares a request's files for enrolment. One that is no picture becomes a refused photo.
func (s *Server) examine(q *request) ([]roster.Photo, error) {
	if len(q.files) == 0 {
		return nil, refusal(http.StatusBadRequest, "send one as the body, or several as the files of a multipart form", "there is no photo")
	}
	photos := make([]roster.Photo, len(q.files))
	for i, f := range q.files {
		err := s.limits.withFrame(q.Context(), f.data, func(session *infer.Session, frame *preprocess.Frame) error {
			photos[i] = roster.Examine(session, f.name, frame, s.MinFace)
			return nil
		})
		if err != nil && (statusOf(err) != http.StatusBadRequest || q.Context().Err() != nil) {
			return nil, err
		} else if err != nil {
			photos[i] = roster.Photo{Source: f.name, Err: err}
		}
	}
	return photos, nil
}

// enrol returns the first photo's refusal apart, where none was accepted.
func (s *Server) enrol(name string, photos []roster.Photo, options roster.EnrolOptions) (outcome roster.Outcome, refused, err error) {
	outcomes, err := s.People.Enrol([]roster.Applicant{{Name: name, Photos: photos}}, options)
	if err != nil {
		return outcome, nil, err
	}
	outcome = outcomes[0]
	if !slices.ContainsFunc(outcome.Verdicts, func(v roster.Verdict) bool { return v.Err == nil }) {
		refused = outcome.Verdicts[0].Err
	}
	return outcome, refused, nil
}

type verdict struct {
	Source string `json:"source"`
	// Status is added, repeated or refused.
	Status string  `json:"status"`
	Score  float64 `json:"score,omitempty"`
	Box    [4]int  `json:"box,omitzero"`
	problem
}

func (s *Server) enrolWith(q *request, gather func(*request) ([]roster.Photo, error)) (any, error) {
	options, err := q.enrolOptions()
	if err != nil {
		return nil, err
	}
	photos, err := gather(q)
	if err != nil {
		return nil, err
	}
	outcome, refused, err := s.enrol(q.PathValue("name"), photos, options)
	if err != nil {
		return nil, err
	}
	body := struct {
		Name     string    `json:"name"`
		New      bool      `json:"new"`
		Photos   int       `json:"photos"`
		Verdicts []verdict `json:"verdicts"`
		problem
	}{Name: outcome.Name, New: outcome.New, Photos: outcome.Photos, problem: problemOf(refused)}
	for _, v := range outcome.Verdicts {
		status := "repeated"
		if v.Err != nil {
			status = "refused"
		} else if v.Added {
			status = "added"
		}
		body.Verdicts = append(body.Verdicts, verdict{v.Source, status, rounded(v.Score), boxOf(v.Box), problemOf(v.Err)})
	}
	if refused != nil {
		return withStatus{http.StatusUnprocessableEntity, body}, nil
	}
	return body, nil
}

func (s *Server) enrolUploads(q *request) (any, error)    { return s.enrolWith(q, s.examine) }
func (s *Server) enrolFromCamera(q *request) (any, error) { return s.enrolWith(q, s.takeShots) }

// Shots are far enough apart for the person to move a little.
const (
	shots        = 5
	shotInterval = 400 * time.Millisecond
)

func (s *Server) takeShots(q *request) ([]roster.Photo, error) {
	photos, pace := make([]roster.Photo, shots), time.NewTicker(shotInterval)
	defer pace.Stop()
	for i := range photos {
		if i > 0 {
			<-pace.C
		}
		view, err := s.nextView(q.Context())
		if err != nil {
			return nil, err
		}
		// Whoever is too far away for the door is a passer-by.
		minFace := cmp.Or(s.MinFace, kiosk.DefaultMinFace(view.Image.Bounds().Size()))
		err = s.limits.withSession(q.Context(), func(session *infer.Session) error {
			photos[i] = roster.Examine(session, "shot "+strconv.Itoa(i+1), preprocess.FromImage(view.Image), minFace)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return photos, nil
}
