package main

import (
	"errors"
	"fmt"
	"strings"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/roster"
)

// enrolReport prints a line for each photo, and counts them.
type enrolReport struct {
	out   *printer
	boxes bool

	added, repeated, refused int
	enrolled, leftOut        []string
}

func (r *enrolReport) add(outcomes []roster.Outcome) error {
	var results []result
	for _, outcome := range outcomes {
		if outcome.Expired {
			warn(hint.Errorf("give a new one with --expires, or `facerec gallery set`", "the expiry of %q has passed, so they will be unknown", outcome.Name))
		}
		added := r.added
		for _, v := range outcome.Verdicts {
			results = append(results, r.count(outcome.Name, v))
		}
		if r.added > added {
			r.enrolled = append(r.enrolled, outcome.Name)
		} else if outcome.Photos == 0 {
			r.leftOut = append(r.leftOut, outcome.Name)
		}
	}
	return r.out.printAll(results)
}

func (r *enrolReport) count(name string, v roster.Verdict) result {
	if v.Err != nil {
		r.refused++
		line := failure(v.Source, v.Err)
		if errors.Is(v.Err, roster.ErrNoFace) {
			line.Label = infer.NoFace
		}
		return line
	}
	if v.Added {
		r.added++
	} else {
		r.repeated++
	}
	line := result{Source: v.Source, answer: answer{Label: name, Score: score(v.Score)}}
	if r.boxes {
		line.Faces = []answer{{Label: name, Score: line.Score, Box: boxOf(v.Box)}}
	}
	return line
}

func (r *enrolReport) summary() string {
	photos := func(n int) string {
		if n == 1 {
			return "1 photo"
		}
		return fmt.Sprintf("%d photos", n)
	}
	people := func(names []string) string {
		if len(names) > 5 {
			return countOfPeople(len(names))
		}
		return strings.Join(names, ", ")
	}
	text := "added no photo"
	if r.added > 0 {
		text = "enrolled " + photos(r.added) + " of " + people(r.enrolled)
	}
	if r.repeated > 0 {
		text += "; already had " + photos(r.repeated)
	}
	if r.refused > 0 {
		text += "; refused " + photos(r.refused)
	}
	if len(r.leftOut) > 0 {
		text += "; not enrolled: " + people(r.leftOut)
	}
	return text
}
