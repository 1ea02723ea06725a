package main

import (
	"cmp"
	"image"

	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/preprocess"
)

// A faceJudge answers for one face, on any goroutine. Its answer must not share memory with the frame or the session.
type faceJudge func(*infer.Session, *preprocess.Frame, infer.Face) (answer, error)

// reportPictures prints a result for each picture of the INPUT arguments, and adds it to the album unless that is nil.
func reportPictures(c *cli.Context, model *infer.Model, album *album, judge faceJudge) error {
	minFace, out := c.Int("min-face"), newPrinter(c)
	workers := newCrew(model)
	judgePicture := func(session *infer.Session, p picture) (result, error) {
		workers.busy.Add(1)
		defer workers.busy.Add(-1)
		defer p.encoded.Release()
		frame, err := p.decode()
		if err != nil {
			return result{}, err
		}
		faces, err := session.Find(frame, minFace)
		if err != nil {
			return result{}, err
		}
		r, err := judge.all(workers, session, frame, faces)
		if err == nil && album != nil {
			err = album.add(p.source, frame, r)
		}
		return r, err
	}
	newWorker := func() func(picture) result {
		session := model.NewSession()
		return func(p picture) result {
			r, err := judgePicture(session, p)
			if err != nil {
				return failure(p.source, err)
			}
			r.Source = p.source
			return r
		}
	}
	if err := inOrder(pictures(c.Args().Slice()), newWorker, out.print); err != nil {
		return err
	}
	return out.status()
}

// all answers for each face in a frame, or for the whole frame where the model has no detector.
func (judge faceJudge) all(workers *crew, session *infer.Session, frame *preprocess.Frame, faces []infer.Face) (result, error) {
	answers, errs := make([]answer, len(faces)), make([]error, len(faces))
	workers.share(session, len(faces), func(session *infer.Session, i int) { answers[i], errs[i] = judge(session, frame, faces[i]) })
	if err := cmp.Or(errs...); err != nil {
		return result{}, err
	}
	r := result{answer: answer{Label: infer.NoFace}}
	if len(answers) > 0 {
		r.answer = answers[0]
	}
	if workers.model.HasDetector() {
		for i, face := range faces {
			answers[i].Box = boxOf(face.Box)
		}
		r.Faces = answers
	}
	return r, nil
}

func boxOf(r image.Rectangle) []int { return []int{r.Min.X, r.Min.Y, r.Dx(), r.Dy()} }
