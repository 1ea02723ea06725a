package server

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/kernel"
	"facerec/internal/roster"
	"facerec/preprocess"
	"facerec/store"
)

// fields are what a DeepStack call adds to its reply.
type fields map[string]any

func (s *Server) deepStack(answer func(*request) (fields, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		body, err := s.limits.unknown.read(r, true, func(q *request) (any, error) {
			if err := s.gate.admit(r, cmp.Or(q.fields.Get("api_key"), headerKey(r))); err != nil {
				return nil, err
			}
			body, err := answer(q)
			if err == nil {
				body["success"], body["duration"] = true, time.Since(began).Milliseconds()
			}
			return body, err
		})
		if err != nil {
			s.fail(w, r, err)
			return
		}
		reply(w, http.StatusOK, body)
	})
}

type prediction struct {
	Confidence float64 `json:"confidence"`
	UserID     string  `json:"userid,omitempty"`
	XMin       int     `json:"x_min"`
	YMin       int     `json:"y_min"`
	XMax       int     `json:"x_max"`
	YMax       int     `json:"y_max"`
}

func predict(face infer.Face, name string, confidence float32) prediction {
	return prediction{rounded(confidence), name, face.Box.Min.X, face.Box.Min.Y, face.Box.Max.X, face.Box.Max.Y}
}

// Clients have fixed bars for a match, from 0.6 to 0.67. Our threshold varies with the gallery, so
// cosines are stretched to put it in the gap between these two.
const mostForAStranger, leastForAMatch = 0.5, 0.7

func confidence(score, threshold float32) float32 {
	if score >= threshold {
		return min(1, leastForAMatch+(1-leastForAMatch)*(score-threshold)/max(1-threshold, 1e-6))
	}
	return mostForAStranger * max(0, score) / max(threshold, 1e-6)
}

func (q *request) minConfidence() (float32, error) {
	text := strings.TrimSpace(q.fields.Get("min_confidence"))
	value, err := strconv.ParseFloat(cmp.Or(text, "0"), 32)
	if err != nil || !(value >= 0 && value <= 1) {
		return 0, refusal(http.StatusBadRequest, "give a number from 0 to 1", "min_confidence cannot be %.40q", text)
	}
	return float32(value), nil
}

func (s *Server) deepStackDetect(q *request) (fields, error) {
	least, err := q.minConfidence()
	if err != nil {
		return nil, err
	}
	if !s.People.Model().HasDetector() {
		return nil, refusal(http.StatusConflict, "serve the model of `facerec pull`", "this model takes cropped faces, and cannot find them")
	}
	seen, err := s.look(q, false, false, nil)
	predictions := []prediction{}
	for _, f := range seen {
		if f.Face.Score >= least {
			predictions = append(predictions, predict(f.Face, "", f.Face.Score))
		}
	}
	return fields{"predictions": predictions}, err
}

// deepStackRecognize lets min_confidence take a name away, and never give one.
func (s *Server) deepStackRecognize(q *request) (fields, error) {
	least, err := q.minConfidence()
	if err != nil {
		return nil, err
	}
	seen, err := s.look(q, false, false, s.match)
	predictions := make([]prediction, len(seen))
	for i, f := range seen {
		predictions[i] = predict(f.Face, infer.Unknown, 0)
		if sure := confidence(f.Match.Score, f.Threshold); f.Known() && sure >= least {
			predictions[i] = predict(f.Face, f.Label, sure)
		}
	}
	return fields{"predictions": predictions}, err
}

// deepStackRegister adds to a person where DeepStack would replace them: clients send a photo a call.
func (s *Server) deepStackRegister(q *request) (fields, error) {
	name, err := store.CleanName(q.fields.Get("userid"))
	if err != nil {
		return nil, err
	}
	photos, err := s.examine(q)
	if err != nil {
		return nil, err
	}
	outcome, refused, err := s.enrol(name, photos, roster.EnrolOptions{})
	if refused != nil {
		return nil, refusal(http.StatusBadRequest, hint.Of(refused), "%w", refused)
	}
	if outcome.New {
		return fields{"message": "face added"}, err
	}
	return fields{"message": "face updated"}, err
}

func (s *Server) deepStackList(q *request) (fields, error) {
	names := []string{}
	err := s.limits.withSession(q.Context(), func(*infer.Session) error {
		people, err := s.everybody()
		for _, p := range people {
			names = append(names, p.Name)
		}
		return err
	})
	return fields{"faces": names}, err
}

// deepStackDelete accepts a name that nobody has, as Double Take deletes a person before it trains them.
func (s *Server) deepStackDelete(q *request) (fields, error) {
	name := q.fields.Get("userid")
	if name == "" {
		return nil, refusal(http.StatusBadRequest, "send the name as the field userid", "userid is missing")
	}
	err := s.People.Update(func(_ roster.View, tx *store.Tx) error { return tx.Remove(name) })
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return fields{}, err
}

func (s *Server) deepStackMatch(q *request) (fields, error) {
	if len(q.files) != 2 {
		return nil, refusal(http.StatusBadRequest, "send them as image1 and image2", "two pictures are needed, but there are %d", len(q.files))
	}
	var embeddings [2][]float32
	var flaws [2]error
	for i, f := range q.files {
		err := s.limits.withFrame(q.Context(), f.data, func(session *infer.Session, frame *preprocess.Frame) error {
			faces, err := session.Find(frame, s.MinFace)
			if err != nil || len(faces) == 0 {
				return cmp.Or(err, refusal(http.StatusBadRequest, "use a photo that shows the whole face", "%.100s: %w", f.name, roster.ErrNoFace))
			}
			flaws[i] = session.Quality(frame, faces[0]).Err()
			embedding, err := session.Embed(frame, faces[0])
			embeddings[i] = slices.Clone(embedding)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	// Two poor faces resemble each other whoever they belong to.
	if flaws[0] != nil && flaws[1] != nil {
		return nil, refusal(http.StatusBadRequest, hint.Of(flaws[0]), "neither picture is good enough to compare: %w", flaws[0])
	}
	threshold := s.People.Model().Threshold(1, s.Policy.StrangerRate)
	return fields{"similarity": rounded(confidence(kernel.Dot(embeddings[0], embeddings[1]), threshold))}, nil
}
