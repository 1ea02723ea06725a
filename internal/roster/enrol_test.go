package roster

import (
	"errors"
	"image"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"facerec/infer"
	"facerec/modelfmt"
	"facerec/store"
)

// In these tests person p's faces lie near axis p, so that different people's cosine is 0.
const people, axes = 8, 64

type studio struct {
	*testing.T
	*Roster
	shots int
}

func newStudio(t *testing.T) *studio {
	model := rowModel(t, axes)
	model.Spec.Embedding.Impostors = &modelfmt.Impostors{Mean: 0.08, Deviation: 0.11, Rate: 1e-3, PairRate: 1e-5}
	r, err := Open(model, filepath.Join(t.TempDir(), "g.db"), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return &studio{T: t, Roster: r}
}

// face returns a new view of a person. Two views have a cosine of 0.8.
func (s *studio) face(person, width int) candidate {
	embedding := make([]float32, axes)
	s.shots++
	embedding[person], embedding[people+s.shots%(axes-people)] = 2, 1
	infer.Normalize(embedding)
	return candidate{box: image.Rect(100*person, 0, 100*person+width, width), embedding: embedding}
}

func (s *studio) photo(faces ...candidate) Photo {
	s.shots++
	return Photo{fingerprint: store.Fingerprint(s.shots), faces: faces}
}

func (s *studio) portrait(person int) Photo { return s.photo(s.face(person, 100)) }

func blurred(c candidate) candidate {
	c.flaw = errors.New("blurred")
	return c
}

// enrol checks a word of each photo's verdict: the person whose face was taken, "repeat", or a part of the error.
func (s *studio) enrol(name string, options EnrolOptions, want string, photos ...Photo) Outcome {
	s.Helper()
	outcomes, err := s.Enrol([]Applicant{{name, photos}}, options)
	if err != nil {
		s.Fatal(err)
	}
	for i, word := range strings.Fields(want) {
		v, got := outcomes[0].Verdicts[i], "repeat"
		if v.Err != nil {
			got = v.Err.Error()
		} else if v.Added {
			got = "#" + string(rune('0'+v.Box.Min.X/100))
		}
		if !strings.Contains(got, word) {
			s.Errorf("%s, photo %d: got %q, want %q", name, i, got, word)
		}
	}
	return outcomes[0]
}

func (s *studio) expect(embedding []float32, policy Policy, want string) {
	s.Helper()
	if match, err := s.Match(embedding, policy); err != nil || match.Label != want {
		s.Errorf("got %+v, %v; want %s", match, err, want)
	}
}

func TestEnrolmentTakesTheRightFaceOrNone(t *testing.T) {
	s := newStudio(t)
	f, photo, portrait := s.face, s.photo, s.portrait
	intruder := portrait(1)
	for _, c := range []struct {
		name, want string
		photos     []Photo
	}{
		{"one photo", "#0", []Photo{portrait(0)}},
		{"an intruder first", "disagrees #0 #0", []Photo{portrait(1), portrait(0), portrait(0)}},
		{"copies are no majority", "disagrees disagrees disagrees #0 #0", []Photo{intruder, intruder, intruder, portrait(0), portrait(0)}},
		{"one against one", "different different", []Photo{portrait(0), portrait(1)}},
		{"two against two", "different different different different", []Photo{portrait(0), portrait(1), portrait(0), portrait(1)}},
		{"a bystander", "#0", []Photo{photo(f(0, 100), f(1, 60))}},
		{"a pair", "faces", []Photo{photo(f(1, 100), f(0, 90))}},
		{"a pair and a portrait", "#0 #0", []Photo{photo(f(1, 100), f(0, 40)), portrait(0)}},
		{"always the same pair", "faces faces", []Photo{photo(f(1, 100), f(0, 90)), photo(f(0, 100), f(1, 90))}},
		{"changing company", "#0 #0", []Photo{photo(f(1, 100), f(0, 90)), photo(f(2, 100), f(0, 90))}},
		{"a poster", "#0 #0 blurred", []Photo{photo(f(0, 100), f(1, 40)), photo(f(0, 100), f(1, 40)), photo(blurred(f(0, 100)), f(1, 40))}},
		{"a poster behind blur", "blurred blurred", []Photo{photo(blurred(f(0, 100)), f(1, 40)), photo(blurred(f(0, 100)), f(1, 40))}},
		{"bad photos", "unreadable found #0", []Photo{{Err: errors.New("unreadable")}, {}, portrait(0)}},
		{"Unknown", "reserved", []Photo{portrait(0)}},
	} {
		outcome := s.enrol(c.name, EnrolOptions{LookAlike: true}, c.want, c.photos...)
		if want := strings.Count(c.want, "#"); outcome.Photos != want || outcome.New != (want > 0) {
			t.Errorf("%s: got %+v", c.name, outcome)
		}
	}
}

func TestEnrolmentGuardsThoseEnrolled(t *testing.T) {
	s := newStudio(t)
	first, until := s.portrait(0), time.Now().Add(time.Hour)
	s.enrol("Ada", EnrolOptions{Details: store.Details{Expires: &until}}, "#0 repeat #0", first, first, s.portrait(0))
	if outcome := s.enrol("ada", EnrolOptions{}, "repeat disagrees disagrees #0", first, s.portrait(1), s.portrait(1), s.portrait(0)); outcome.Name != "Ada" || outcome.Photos != 3 {
		t.Errorf("got %+v", outcome)
	}
	s.enrol("eve", EnrolOptions{}, `"Ada" "Ada"`, s.portrait(0), s.portrait(0))
	s.enrol("bob", EnrolOptions{}, "#1", s.portrait(1))

	s.enrol("ada", EnrolOptions{Replace: true}, `"bob"`, s.portrait(1))
	s.enrol("ada", EnrolOptions{Replace: true}, "blurred", s.photo(blurred(s.face(2, 100))))
	s.expect(s.face(0, 1).embedding, Policy{}, "Ada")
	s.enrol("ada", EnrolOptions{Replace: true}, "#2", s.portrait(2))
	s.expect(s.face(0, 1).embedding, Policy{}, infer.Unknown)
	s.expect(s.face(2, 1).embedding, Policy{}, "Ada")
	if err := s.View(func(v View) error {
		if n := v.Nearest(s.face(2, 1).embedding, 1)[0]; n.Photos != 1 || n.Expires.IsZero() {
			t.Errorf("after --replace: %+v", n)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

// probe has the given cosines with the first people's axes.
func probe(cosines ...float32) []float32 {
	v, rest := make([]float32, axes), 1.0
	for i, c := range cosines {
		v[i], rest = c, rest-float64(c*c)
	}
	v[people-1] = float32(math.Sqrt(rest))
	return v
}

func TestMatchingFailsClosed(t *testing.T) {
	s := newStudio(t)
	s.expect(probe(1), Policy{ClosedSet: true}, infer.Unknown)
	exactly := func(cosines ...float32) Photo { return s.photo(candidate{embedding: probe(cosines...)}) }
	s.enrol("ada", EnrolOptions{}, "#0", exactly(1))
	s.enrol("bob", EnrolOptions{}, "#0", exactly(0, 1))
	s.enrol("gone", EnrolOptions{Details: store.Details{Expires: new(time.Now().Add(-time.Hour))}}, "#0", exactly(0, 0, 1))

	s.expect(probe(0.51), Policy{}, "ada")
	s.expect(probe(0.49), Policy{}, infer.Unknown)
	s.expect(probe(0.49), Policy{StrangerRate: 0.01}, "ada")
	s.expect(probe(0.51), Policy{Tries: 10}, infer.Unknown)
	s.expect(probe(0.1), Policy{ClosedSet: true}, "ada")
	s.expect(probe(0.66, 0.64), Policy{}, infer.Unknown)
	s.expect(probe(0.6, 0.7), Policy{}, "bob")
	s.expect(probe(0.6, 0, 0.7), Policy{}, infer.Unknown)
	s.expect(probe(float32(math.NaN())), Policy{}, infer.Unknown)

	for _, c := range []struct {
		name string
		face []float32
		want bool
	}{
		{"ADA", probe(0.51), true}, {"ada", probe(0.49), false}, {"ada", probe(0.66, 0.64), true}, {"ada", probe(0.6, 0.7), false},
		{"gone", probe(0, 0, 1), false}, {"ada", probe(float32(math.NaN())), false},
	} {
		if match, err := s.Verify(c.name, c.face, Policy{ClosedSet: true}); err != nil || match.Known() != c.want {
			t.Errorf("%s, %v: got %+v, %v", c.name, c.face[:3], match, err)
		}
	}
	if match, err := s.Verify("nobody", probe(1), Policy{}); !errors.Is(err, store.ErrNotFound) || match.Known() {
		t.Errorf("got %+v, %v", match, err)
	}
}

func TestATrialCountsEachKindOfError(t *testing.T) {
	s := newStudio(t)
	member := func(name string, person int, probes ...Photo) Applicant {
		return Applicant{name, append([]Photo{s.portrait(person)}, probes...)}
	}
	result, err := Trial{Enrol: 1, Rates: []float64{0}}.Run(s.Model(), []Applicant{
		member("ada", 0, s.portrait(0), s.portrait(1), Photo{Err: ErrNoFace}),
		member("bob", 1, s.portrait(1), s.portrait(1)),
		member("stranger", 2), member("double", 0),
	})
	if err != nil {
		t.Fatal(err)
	}
	got := result.Tallies[0]
	want := Tally{Rate: 1e-3, Threshold: got.Threshold, Probes: 5, Missed: 2, Misnamed: 1, Strangers: 2, LetIn: 1, Absentees: 5, AbsenteesLetIn: 1}
	if got != want || result.Members != 2 {
		t.Errorf("got %+v, want %+v", result, want)
	}
}
