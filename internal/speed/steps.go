package speed

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/modelfmt"
	"facerec/preprocess"
)

// Steps returns what a model does with a picture's file or, if it takes tables, with made-up rows.
// A nil model has the steps that need none.
func Steps(model *infer.Model, file []byte) ([]Step, error) {
	if model != nil && model.Spec.Input.Kind == modelfmt.Table {
		return rowSteps(model), nil
	}
	frame, err := preprocess.Decode(file)
	if err != nil {
		return nil, err
	}
	w, h := frame.Size()
	steps := []Step{{fmt.Sprintf("decode a %dx%d picture", w, h), func(*infer.Session) error { return drop(preprocess.Decode(file)) }}}
	if model == nil {
		return append(steps, searchStep(128)), nil
	}
	faces, err := model.NewSession().Find(frame, 0)
	if len(faces) == 0 {
		return nil, cmp.Or(err, hint.Errorf("give a picture that shows a face", "no face was found"))
	}
	if model.HasDetector() {
		steps = append(steps, Step{"find faces", func(s *infer.Session) error { return drop(s.Find(frame, 0)) }})
	}
	var parts []part
	if model.HasLiveness() {
		parts = append(parts, partOf("check liveness", (*infer.Session).Liveness))
	}
	if model.CanClassify() == nil {
		parts = append(parts, partOf("classify", (*infer.Session).Classify))
	} else if model.CanEmbed() == nil {
		parts = append(parts, partOf("embed", (*infer.Session).Embed))
	}
	for _, p := range parts {
		steps = append(steps, Step{p.name, func(s *infer.Session) error { return p.run(s, frame, faces[0]) }})
	}
	steps = append(steps,
		Step{"all, from a raw frame", func(s *infer.Session) error { return runAll(s, frame, parts) }},
		Step{"all, from the file", func(s *infer.Session) error {
			decoded, err := preprocess.Decode(file)
			if err != nil {
				return err
			}
			return runAll(s, decoded, parts)
		}})
	if model.CanIdentify() == nil {
		steps = append(steps, searchStep(model.EmbeddingLen()))
	}
	return steps, nil
}

// part is work that each face gets.
type part struct {
	name string
	run  func(*infer.Session, *preprocess.Frame, infer.Face) error
}

func partOf[T any](name string, method func(*infer.Session, *preprocess.Frame, infer.Face) (T, error)) part {
	return part{name, func(s *infer.Session, frame *preprocess.Frame, face infer.Face) error {
		return drop(method(s, frame, face))
	}}
}

func runAll(s *infer.Session, frame *preprocess.Frame, parts []part) error {
	faces, err := s.Find(frame, 0)
	for _, face := range faces {
		for _, p := range parts {
			err = cmp.Or(err, p.run(s, frame, face))
		}
	}
	return err
}

func rowSteps(model *infer.Model) []Step {
	width := model.Spec.Input.Channels
	batch := min(1000, modelfmt.MaxInputColumns/width)
	rows := fill(make([]float32, batch*width), rand.New(rand.NewPCG(1, 1)))
	return []Step{
		{"classify one row", func(s *infer.Session) error { return drop(s.ClassifyRows(rows[:width])) }},
		{fmt.Sprintf("classify %d rows", batch), func(s *infer.Session) error { return drop(s.ClassifyRows(rows)) }},
	}
}

// searchStep searches 10,000 made-up people, or fewer where their templates would crowd a small device.
func searchStep(width int) Step {
	people := 10_000
	for people*width > 1<<23 {
		people /= 10
	}
	index, vector, random := infer.NewIndex(width), make([]float32, width), rand.New(rand.NewPCG(1, 1))
	for slot := range people {
		infer.Normalize(fill(vector, random))
		index.Set(slot, vector)
	}
	infer.Normalize(fill(vector, random))
	return Step{fmt.Sprintf("search %d people", people), func(*infer.Session) error {
		index.Search(vector, 2, nil)
		return nil
	}}
}

func fill(values []float32, random *rand.Rand) []float32 {
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func drop[T any](_ T, err error) error { return err }
