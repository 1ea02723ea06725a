package kiosk

import (
	"facerec/infer"
	"facerec/internal/roster"
	"facerec/preprocess"
)

// rosterRecognizer is the Recognizer of a real model and gallery.
type rosterRecognizer struct {
	people       *roster.Roster
	session      *infer.Session
	strangerRate float64
}

// NewRecognizer judges faces with a roster's model. A stranger rate of zero is the model's own.
// To a model without liveness, every face is live.
func NewRecognizer(people *roster.Roster, strangerRate float64) Recognizer {
	return &rosterRecognizer{people, people.Model().NewSession(), strangerRate}
}

func (r *rosterRecognizer) Find(frame *preprocess.Frame, minWidth int) ([]infer.Face, error) {
	return r.session.FindOnce(frame, minWidth)
}

func (r *rosterRecognizer) Embed(frame *preprocess.Frame, face infer.Face) ([]float32, error) {
	if r.session.Quality(frame, face).Err() != nil {
		return nil, nil
	}
	return r.session.Embed(frame, face)
}

func (r *rosterRecognizer) Live(frame *preprocess.Frame, face infer.Face) (bool, error) {
	if !r.people.Model().HasLiveness() {
		return true, nil
	}
	p, err := r.session.Liveness(frame, face)
	return p >= infer.LiveThreshold, err
}

func (r *rosterRecognizer) Match(embedding []float32, times int) (Match, error) {
	var result Match
	if err := r.people.View(func(v roster.View) error { result.Edition = v.LastWritten().Unix(); return nil }); err != nil {
		return result, err
	}
	match, err := r.people.Match(embedding, roster.Policy{StrangerRate: r.strangerRate, Tries: times})
	if result.Score = match.Score; err == nil && match.Known() {
		result.Name = match.Label
	}
	return result, err
}

func (r *rosterRecognizer) SamePerson() float32 { return r.people.Model().Threshold(1, 0) }
