package server

import (
	"net/http"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/roster"
	"facerec/preprocess"
)

// sighting is a face in a picture, and the answer for it.
type sighting struct {
	infer.Face
	roster.Match
}

// look answers for the faces of a request's picture, the largest first, or for that one alone.
func (s *Server) look(q *request, largestOnly, liveness bool, match func([]float32) (roster.Match, error)) (seen []sighting, err error) {
	picture, err := q.picture()
	if err != nil {
		return nil, err
	}
	err = s.limits.withFrame(q.Context(), picture.data, func(session *infer.Session, frame *preprocess.Frame) error {
		faces, err := session.Find(frame, s.MinFace)
		if largestOnly {
			faces = faces[:min(1, len(faces))]
		}
		seen = make([]sighting, len(faces))
		for i := 0; i < len(faces) && err == nil; i++ {
			if seen[i].Face = faces[i]; match != nil {
				seen[i].Match, err = roster.Recognise(session, frame, faces[i], liveness, match)
			}
		}
		return err
	})
	if err == nil {
		s.counters.pictures.Add(1)
		s.counters.faces.Add(int64(len(seen)))
	}
	return seen, err
}

func (s *Server) match(embedding []float32) (roster.Match, error) {
	return s.People.Match(embedding, s.Policy)
}

// answer and result are those of `facerec identify --json`.
type answer struct {
	Label string  `json:"label"`
	Score float64 `json:"score"`
	Box   [4]int  `json:"box,omitzero"`
}

type result struct {
	answer
	Faces []answer `json:"faces,omitzero"`
}

func (s *Server) resultOf(seen []sighting) result {
	r, faces := result{answer: answer{Label: infer.NoFace}}, make([]answer, len(seen))
	for i, face := range seen {
		faces[i] = answer{face.Label, rounded(face.Match.Score), boxOf(face.Box)}
	}
	if len(faces) > 0 {
		r.Label, r.Score = faces[0].Label, faces[0].Score
	}
	if s.People.Model().HasDetector() {
		r.Faces = faces
	}
	return r
}

func (s *Server) identify(q *request) (any, error) {
	liveness, err := q.flag("liveness")
	if err != nil {
		return nil, err
	}
	if err := s.People.Model().CanCheckLiveness(); liveness && err != nil {
		return nil, refusal(http.StatusConflict, hint.Of(err), "%w", err)
	}
	seen, err := s.look(q, false, liveness, s.match)
	return s.resultOf(seen), err
}

func (s *Server) verify(q *request) (any, error) {
	name, liveness := q.fields.Get("name"), s.People.Model().HasLiveness()
	if !liveness && !s.AllowPhotos {
		return nil, refusal(http.StatusConflict, "serve a model with liveness, or accept the risk with `facerec serve --allow-photos`",
			"this model has no liveness check, so a photo of a member would pass")
	}
	if name == "" {
		return nil, refusal(http.StatusBadRequest, "add ?name=NAME", "one name is needed")
	}
	if _, err := s.listed(name); err != nil {
		return nil, err
	}
	seen, err := s.look(q, true, liveness, func(embedding []float32) (roster.Match, error) {
		return s.People.Verify(name, embedding, s.Policy)
	})
	r := s.resultOf(seen)
	return struct {
		Match bool `json:"match"`
		result
	}{!infer.IsReserved(r.Label), r}, err
}
