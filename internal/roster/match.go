package roster

import (
	"slices"

	"facerec/infer"
)

// Policy says how sure a match must be. The zero value is the model's own rate, for one picture.
type Policy struct {
	// StrangerRate is the share of strangers that may get a name.
	StrangerRate float64
	// Tries is the number of pictures that share that rate, such as the frames of one visit.
	Tries int
	// ClosedSet always names the nearest person. Verify ignores it.
	ClosedSet bool
}

// Match is the answer for one face.
type Match struct {
	// Label is a person's name, or infer.Unknown.
	Label string
	// Score is the cosine with the nearest person, or with the one to verify. Threshold is what it had to reach.
	Score, Threshold float32
}

// Known reports whether the face got a name.
func (m Match) Known() bool { return !infer.IsReserved(m.Label) }

// Match names a face, by its embedding, from the gallery as it is now.
func (r *Roster) Match(embedding []float32, policy Policy) (Match, error) {
	match := Match{Label: infer.Unknown}
	err := r.View(func(v View) error {
		if policy.ClosedSet {
			if nearest := v.Nearest(embedding, 1); len(nearest) > 0 {
				match = Match{nearest[0].Name, nearest[0].Score, -1}
			}
			return nil
		}
		// The expired take part, or their faces would go to whoever looks most like them.
		match = decide(v.NearestOfAll(embedding, 2), r.calibration(), v.Len(), policy)
		return nil
	})
	return match, err
}

// Verify says whether a face is the named person's. It is not, if it is more like somebody else's.
// For a name that nobody has, the error matches store.ErrNotFound.
func (r *Roster) Verify(name string, embedding []float32, policy Policy) (Match, error) {
	match := Match{Label: infer.Unknown}
	err := r.View(func(v View) error {
		claimed, err := v.Compare(name, embedding)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(v.NearestOfAll(embedding, 1), func(n Neighbour) bool { return n.Score > claimed.Score }) {
			match = decide([]Neighbour{claimed}, r.calibration(), 1, policy)
		} else {
			match.Score, match.Threshold = claimed.Score, policy.threshold(r.calibration(), 1)
		}
		return nil
	})
	return match, err
}

func (r *Roster) calibration() infer.Calibration { return r.model.Calibration().For(r.index) }

func (p Policy) threshold(c infer.Calibration, people int) float32 {
	return c.Threshold(people, c.StrangerRate(p.StrangerRate)/float64(max(p.Tries, 1)))
}

// decide judges a face by its nearest neighbours among so many people.
func decide(nearest []Neighbour, c infer.Calibration, people int, policy Policy) Match {
	match := Match{Label: infer.Unknown, Threshold: policy.threshold(c, people)}
	if len(nearest) == 0 {
		return match
	}
	best := nearest[0]
	match.Score = best.Score
	tooClose := len(nearest) > 1 && best.Score-nearest[1].Score < c.Margin()
	if best.Score >= match.Threshold && !best.Expired && !tooClose {
		match.Label = best.Name
	}
	return match
}
