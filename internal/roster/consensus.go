package roster

import (
	"slices"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/kernel"
)

// maxSeeds bounds the faces that are tried as the person's, so that the work grows in step with the photos.
const maxSeeds = 256

// nearest returns the face in a photo that is most like a unit vector, and their cosine.
func (p *Photo) nearest(to []float32) (face *candidate, score float32) {
	for i := range p.faces {
		if s := kernel.Dot(p.faces[i].embedding, to); face == nil || s > score {
			face, score = &p.faces[i], s
		}
	}
	return face, score
}

// group is the good faces, one a photo at most, that agree with one face.
type group struct {
	seed, mean []float32
	size       int
}

func gather(photos []*Photo, seed []float32, samePerson float32) group {
	g := group{seed: seed, mean: make([]float32, len(seed))}
	for _, photo := range photos {
		if face, score := photo.nearest(seed); score >= samePerson && face.flaw == nil {
			kernel.Axpy(g.mean, 1, face.embedding)
			g.size++
		}
	}
	infer.Normalize(g.mean)
	return g
}

// largestGroup returns the group that more photos support than any other person's, or one of size 0.
func largestGroup(photos []*Photo, seeds [][]float32, samePerson float32) group {
	var groups []group
	for i, n := 0, min(len(seeds), maxSeeds); i < n; i++ {
		groups = append(groups, gather(photos, seeds[i*len(seeds)/n], samePerson))
	}
	if len(groups) == 0 {
		return group{}
	}
	best := slices.MaxFunc(groups, func(a, b group) int { return a.size - b.size })
	if slices.ContainsFunc(groups, func(g group) bool { return g.size == best.size && kernel.Dot(g.seed, best.mean) < samePerson }) {
		return group{}
	}
	return best
}

// consensus returns the unit mean of the person whom some distinct photos show, or nil if that is unclear.
//
// The faces that dominate their photos are tried first, so that a portrait on the wall behind them
// cannot outvote them. Failing those, it is whoever is in most photos, and in two at least.
func consensus(photos []*Photo, samePerson float32) []float32 {
	var subjects, everybody [][]float32
	for _, photo := range photos {
		if photo.hasSubject() {
			if photo.faces[0].flaw != nil {
				continue // nobody behind a blurred subject takes their place
			}
			subjects = append(subjects, photo.faces[0].embedding)
		}
		for _, face := range photo.faces {
			if face.flaw == nil {
				everybody = append(everybody, face.embedding)
			}
		}
	}
	if g := largestGroup(photos, subjects, samePerson); g.size > 0 {
		return g.mean
	}
	if g := largestGroup(photos, everybody, samePerson); g.size > 1 {
		return g.mean
	}
	return nil
}

// choose returns the face in a photo that agrees with a person's, or says why there is none. The
// reference is nil where nobody could be made out.
func (p *Photo) choose(name string, reference []float32, samePerson float32) (*candidate, error) {
	if reference != nil {
		if face, score := p.nearest(reference); score >= samePerson {
			return face, face.flaw
		}
	}
	switch {
	case p.faces[0].flaw != nil:
		return nil, p.faces[0].flaw
	case reference != nil:
		return nil, hint.Errorf("check that it shows the same person; to drop the enrolled photos, use --replace",
			"the photo disagrees with the other photos of %q", name)
	case !p.hasSubject():
		return nil, hint.Errorf("crop it to the person, or add a photo of them alone", "there are %d faces, and nothing says which is %q", len(p.faces), name)
	}
	return nil, hint.Errorf("take out the photos of other people, or add more of the right one", "the photos of %q disagree: they seem to show different people", name)
}
