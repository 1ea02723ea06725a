package importer

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"image"
	"image/png"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"

	"facerec/infer"
	"facerec/internal/kernel"
	"facerec/modelfmt"
	"facerec/preprocess"
)

var (
	//go:embed samples/faces.png
	sheet []byte
	//go:embed samples/faces.txt
	sheetNames string
)

// samples are the embedded faces. people[i] names the person in frames[i].
type samples struct {
	frames    []*preprocess.Frame
	people    []string
	landmarks [][5]infer.Point
}

func loadSamples() (samples, error) {
	var s samples
	decoded, err := png.Decode(bytes.NewReader(sheet))
	if err != nil {
		return s, err
	}
	grey, lines := decoded.(*image.Gray), slices.Collect(strings.Lines(sheetNames))
	w, h := grey.Rect.Dx(), grey.Rect.Dy()/len(lines)
	for i, line := range lines {
		var person, number string
		var p [5]infer.Point
		if _, err := fmt.Sscan(line, &person, &number, &p[0].X, &p[0].Y, &p[1].X, &p[1].Y, &p[2].X, &p[2].Y, &p[3].X, &p[3].Y, &p[4].X, &p[4].Y); err != nil {
			return s, err
		}
		face := &image.Gray{Pix: grey.Pix[i*h*grey.Stride:], Stride: grey.Stride, Rect: image.Rect(0, 0, w, h)}
		s.frames, s.people = append(s.frames, preprocess.FromImage(face)), append(s.people, person)
		s.landmarks = append(s.landmarks, p)
	}
	return s, nil
}

// crops returns the faces as the first stage of a model would receive them, without those that its detector misses.
func (s samples) crops(spec *modelfmt.Model) (crops [][]float32, people []string, err error) {
	model, err := infer.New(&modelfmt.Model{Input: spec.Input, Detector: spec.Detector})
	if err != nil {
		return nil, nil, err
	}
	all, faults := make([][]float32, len(s.frames)), make([]error, len(s.frames))
	kernel.Share(len(s.frames), func(indices iter.Seq[int]) {
		session := model.NewSession()
		for i := range indices {
			var faces []infer.Face
			if faces, faults[i] = session.Find(s.frames[i], 0); len(faces) > 0 {
				var crop infer.Batch
				crop, faults[i] = session.Input(s.frames[i], faces[0])
				all[i] = slices.Clone(crop.Data)
			}
		}
	})
	for i, crop := range all {
		if crop != nil {
			crops, people = append(crops, crop), append(people, s.people[i])
		}
	}
	return crops, people, cmp.Or(faults...)
}

// aligned returns the faces aligned by their stored landmarks, for a model that has no detector to do it.
func (s samples) aligned(in modelfmt.Input) [][]float32 {
	var crops [][]float32
	for i, frame := range s.frames {
		planes := preprocess.NewPlanes(in.Channels, in.Height, in.Width)
		frame.WarpTo(planes, infer.Alignment(s.landmarks[i], in.Width, in.Height))
		crops = append(crops, planes.Data)
	}
	return crops
}

// scenes returns n pictures of a face in the middle of its surroundings, as detectors and liveness networks see one.
func (s samples) scenes(in modelfmt.Input, n int) [][]float32 {
	var scenes [][]float32
	for i := range n {
		frame, planes := s.frames[i*len(s.frames)/n], preprocess.NewPlanes(in.Channels, in.Height, in.Width)
		w, h := frame.Size()
		frame.ResizeRegionTo(planes, in.Width, in.Height, image.Rect(-w*2/3, -h/2, w*5/3, h*3/2))
		scenes = append(scenes, planes.Data)
	}
	return scenes
}

// varied returns up to n of the pictures under other colours, brightness and noise, as the samples are all grey.
func varied(pictures [][]float32, channels, n int) [][]float32 {
	random := rand.New(rand.NewPCG(1, 2))
	n = min(n, len(pictures))
	results := make([][]float32, n)
	for i := range results {
		results[i] = slices.Clone(pictures[i*len(pictures)/n])
		gain, lift, noise := 0.8+0.4*random.Float32(), 40*random.Float32(), 8*random.Float32()
		for plane := range slices.Chunk(results[i], len(results[i])/channels) {
			for j, v := range plane {
				plane[j] = min(255, v*gain+lift+noise*random.Float32())
			}
			gain *= 0.7 + 0.3*random.Float32() // skin has less green than red, and still less blue
		}
	}
	return results
}
