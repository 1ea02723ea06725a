package roster

import (
	"cmp"
	"errors"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"facerec/infer"
	"facerec/store"
)

// Trial measures a door on labelled photos, through the code that enrols and matches at a real one.
//
// People with at least Enrol+2 photos are members: their first Enrol photos are enrolled, and up to
// MaxProbes of the next are tried. Everybody else is a stranger, who tries their first photo.
type Trial struct {
	Enrol int
	// GallerySize, unless 0, splits the members into galleries of that many, and adds up their counts.
	GallerySize int
	// Rates are the stranger rates to count at. 0 is the model's own.
	Rates []float64
}

// MaxProbes keeps the most photographed people from deciding a trial.
const MaxProbes = 7

// Needs returns how many of a person's photos the trial uses.
func (t Trial) Needs(photos int) int {
	if photos < t.Enrol+2 {
		return min(photos, 1)
	}
	return min(photos, t.Enrol+MaxProbes)
}

// TrialResult is the outcome of a Trial.
type TrialResult struct {
	Members, Galleries int
	// Refused are the verdicts on the enrolment photos that the guards turned down.
	Refused []Verdict
	// Tallies follow the trial's Rates.
	Tallies []Tally
}

// Tally counts the errors at one stranger rate.
type Tally struct {
	Rate float64 `json:"stranger_rate"`
	// Threshold is the highest among the galleries.
	Threshold float32 `json:"threshold"`
	// Missed counts the members' probes that did not get their own name, for any reason.
	Probes   int `json:"probes"`
	Missed   int `json:"missed"`
	Misnamed int `json:"misnamed"`
	// Strangers counts a stranger once for each gallery.
	Strangers int `json:"strangers"`
	LetIn     int `json:"let_in"`
	// Absentees are members' probes, tried as if that member were not enrolled. They stand in for
	// strangers where everybody has enough photos to be a member.
	Absentees      int `json:"absentees"`
	AbsenteesLetIn int `json:"absentees_let_in"`
}

// ErrNoMembers is returned by a trial in which too few people have enough photos.
var ErrNoMembers = errors.New("too few people have enough photos")

// Run takes the photos that the trial Needs of each person. Its galleries are temporary.
func (t Trial) Run(model *infer.Model, people []Applicant) (result TrialResult, err error) {
	var members []Applicant
	var strangers [][]float32
	for _, person := range people {
		if len(person.Photos) >= t.Enrol+2 {
			members = append(members, person)
		} else if len(person.Photos) > 0 {
			strangers = append(strangers, person.Photos[0].central())
		}
	}
	size := cmp.Or(t.GallerySize, len(members))
	if size < 1 || size > len(members) {
		return result, ErrNoMembers
	}
	dir, err := os.MkdirTemp("", "facerec-trial-")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	result = TrialResult{Members: len(members) / size * size, Galleries: len(members) / size}
	for _, rate := range t.Rates {
		result.Tallies = append(result.Tallies, Tally{Rate: model.Calibration().StrangerRate(rate)})
	}
	for i := range result.Galleries {
		r, err := Open(model, filepath.Join(dir, strconv.Itoa(i)), store.Options{})
		if err == nil {
			err = t.tryGallery(r, members[i*size:][:size], strangers, &result)
		}
		if err != nil {
			return result, err
		}
	}
	return result, nil
}

func (t Trial) tryGallery(r *Roster, members []Applicant, strangers [][]float32, result *TrialResult) error {
	var applicants []Applicant
	for _, member := range members {
		applicants = append(applicants, Applicant{member.Name, member.Photos[:t.Enrol]})
	}
	outcomes, err := r.Enrol(applicants, EnrolOptions{})
	if err != nil {
		return err
	}
	for _, outcome := range outcomes {
		result.Refused = append(result.Refused, slices.DeleteFunc(outcome.Verdicts, func(v Verdict) bool { return v.Err == nil })...)
	}
	return r.View(func(v View) error {
		calibration := r.calibration()
		// try counts one face at every rate. It is nil where a photo showed none.
		try := func(face []float32, without string, count func(*Tally, Match)) {
			var nearest []Neighbour
			if face != nil {
				nearest = slices.DeleteFunc(v.Nearest(face, 3), func(n Neighbour) bool { return n.Name == without })
			}
			for i := range result.Tallies {
				tally := &result.Tallies[i]
				match := decide(nearest, calibration, v.Len(), Policy{StrangerRate: tally.Rate})
				tally.Threshold = max(tally.Threshold, match.Threshold)
				count(tally, match)
			}
		}
		for _, face := range strangers {
			try(face, "", func(t *Tally, m Match) { t.Strangers, t.LetIn = t.Strangers+1, t.LetIn+one(m.Known()) })
		}
		for i, member := range members {
			name := outcomes[i].Name
			for _, photo := range member.Photos[t.Enrol:] {
				try(photo.central(), "", func(t *Tally, m Match) {
					wrong := m.Label != name
					t.Probes, t.Missed, t.Misnamed = t.Probes+1, t.Missed+one(wrong), t.Misnamed+one(wrong && m.Known())
				})
				if len(members) > 1 {
					try(photo.central(), name, func(t *Tally, m Match) {
						t.Absentees, t.AbsenteesLetIn = t.Absentees+1, t.AbsenteesLetIn+one(m.Known())
					})
				}
			}
		}
		return nil
	})
}

func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// central returns the embedding of the face nearest the picture's centre, or nil. Those under half as
// wide as the largest are background.
func (p *Photo) central() []float32 {
	if len(p.faces) == 0 {
		return nil
	}
	distance := func(box image.Rectangle) float64 {
		d := box.Min.Add(box.Max).Sub(p.size)
		return float64(d.X)*float64(d.X) + float64(d.Y)*float64(d.Y)
	}
	foreground := slices.DeleteFunc(slices.Clone(p.faces), func(c candidate) bool { return 2*c.box.Dx() < p.faces[0].box.Dx() })
	return slices.MinFunc(foreground, func(a, b candidate) int { return cmp.Compare(distance(a.box), distance(b.box)) }).embedding
}
