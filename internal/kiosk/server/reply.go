package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"math"
	"net/http"
	"slices"
	"strings"

	"facerec/internal/hint"
	"facerec/store"
)

// endpoint answers a request with a value for JSON.
type endpoint func(*request) (any, error)

// withStatus is a reply whose status is not 200.
type withStatus struct {
	status int
	body   any
}

// api refuses fields other than the known: a misspelt expiry or liveness must not pass for none.
func (s *Server) api(answer endpoint, known ...string) http.Handler {
	return s.keyed(func(w http.ResponseWriter, r *http.Request) {
		body, err := s.limits.known.read(r, false, func(q *request) (any, error) {
			for name, values := range q.fields {
				if !slices.Contains(known, name) {
					return nil, refusal(http.StatusBadRequest, "this call takes "+cmp.Or(strings.Join(known, ", "), "none"), "there is no parameter %.40q", name)
				}
				if len(values) > 1 {
					return nil, refusal(http.StatusBadRequest, "give it once, in the query or in the form", "%s is given %d times", name, len(values))
				}
			}
			return answer(q)
		})
		if err != nil {
			s.fail(w, r, err)
		} else if other, ok := body.(withStatus); ok {
			reply(w, other.status, other.body)
		} else {
			reply(w, http.StatusOK, body)
		}
	})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

func refusal(status int, advice, format string, args ...any) error {
	return statusError{hint.Errorf(advice, format, args...), status}
}

func statusOf(err error) int {
	refused, ok := errors.AsType[statusError](err)
	switch {
	case ok:
		return refused.status
	case errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, store.ErrNameTaken):
		return http.StatusConflict
	case errors.Is(err, store.ErrInvalid), errors.Is(err, context.Canceled):
		return http.StatusBadRequest
	case errors.Is(err, store.ErrBusy):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// problem is an error as the API spells it.
type problem struct {
	Error string `json:"error,omitempty"`
	Hint  string `json:"hint,omitempty"`
}

func problemOf(err error) problem {
	if err == nil {
		return problem{}
	}
	return problem{err.Error(), hint.Of(err)}
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status := statusOf(err)
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests:
		s.counters.unauthorized.Add(1)
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		s.counters.unavailable.Add(1)
		w.Header().Set("Retry-After", "1")
	case http.StatusInternalServerError:
		// A damaged gallery fails every request, which must not fill the disk with a log as well.
		if failed := s.counters.failed.Add(1); failed&(failed-1) == 0 {
			s.Warn(fmt.Errorf("%s: %w", r.Pattern, err))
		}
	}
	body := struct {
		Success *bool `json:"success,omitempty"`
		problem
	}{problem: problemOf(err)}
	if strings.HasPrefix(r.URL.Path, "/v1/") {
		body.Success = new(false)
	}
	reply(w, status, body)
}

// rounded keeps four decimals of a score, as the command line does.
func rounded(score float32) float64 { return math.Round(float64(score)*1e4) / 1e4 }

func boxOf(r image.Rectangle) [4]int { return [4]int{r.Min.X, r.Min.Y, r.Dx(), r.Dy()} }
