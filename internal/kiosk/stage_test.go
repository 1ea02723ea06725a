package kiosk

import (
	"cmp"
	"fmt"
	"image"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"facerec/infer"
	"facerec/preprocess"
)

// actor is a face in a scripted scene, with what the networks would say of it.
type actor struct {
	who   int // the same number gives the same pixels and embedding
	name  string
	box   image.Rectangle
	photo bool
	poor  bool
	faint bool // the motion gate cannot see it
	// A marginal match holds only in a gallery of up to this many times the size.
	marginal int
}

var (
	near   = image.Rect(50, 20, 110, 90)
	behind = image.Rect(120, 10, 155, 50)

	ada      = actor{who: 1, name: "ada", box: near}
	bob      = actor{who: 2, name: "bob", box: near}
	stranger = actor{who: 3, box: near}
)

func (a actor) at(box image.Rectangle) actor { a.box = box; return a }
func (a actor) printed() actor               { a.photo = true; return a }
func (a actor) turnedAway() actor            { a.poor = true; return a }
func (a actor) takenFor(name string) actor   { a.name = name; return a }

const fps = 15

// stage plays scenes to a judge, and is its Recognizer.
type stage struct {
	t      testing.TB
	judge  judge
	scene  []actor
	latest actor
	frame  int
	events []Event
	tries  int

	fault   error // of the gallery
	edition int64
	light   int           // the grey level of the background
	delay   time.Duration // of each liveness check
}

func newStage(t testing.TB) *stage {
	s := &stage{t: t}
	s.judge = judge{recognizer: s, minFace: 30, overdue: func() bool { return false }}
	return s
}

func (s *stage) Find(_ *preprocess.Frame, minWidth int) (faces []infer.Face, _ error) {
	for _, a := range s.scene {
		if a.box.Dx() >= minWidth {
			faces = append(faces, infer.Face{Box: a.box})
		}
	}
	slices.SortFunc(faces, func(a, b infer.Face) int { return cmp.Compare(area(b.Box), area(a.Box)) })
	return faces, nil
}

func (s *stage) Embed(_ *preprocess.Frame, face infer.Face) ([]float32, error) {
	s.latest = s.scene[slices.IndexFunc(s.scene, func(a actor) bool { return a.box == face.Box })]
	if s.latest.poor {
		return nil, nil
	}
	embedding := make([]float32, 256)
	embedding[s.latest.who] = 1
	return embedding, nil
}

func (s *stage) Live(*preprocess.Frame, infer.Face) (bool, error) {
	s.tries++
	time.Sleep(s.delay)
	return !s.latest.photo, nil
}

func (s *stage) Match(_ []float32, times int) (Match, error) {
	if s.latest.name == "" || s.latest.marginal > 0 && times > s.latest.marginal {
		return Match{"", 0.25, s.edition}, s.fault
	}
	return Match{s.latest.name, 0.75, s.edition}, s.fault
}

func (s *stage) SamePerson() float32 { return 0.5 }

func (s *stage) paint() *preprocess.Frame {
	img := image.NewGray(image.Rect(0, 0, 160, 120))
	for i := range img.Pix {
		img.Pix[i] = uint8(s.light)
	}
	for _, a := range s.scene {
		if a.faint {
			continue
		}
		random := rand.New(rand.NewPCG(uint64(a.who), 0))
		var shades [4][4]uint8
		for i := range 16 {
			shades[i/4][i%4] = uint8(40 + random.IntN(200))
		}
		for y := range a.box.Dy() {
			for x := range a.box.Dx() {
				img.Pix[img.PixOffset(a.box.Min.X+x, a.box.Min.Y+y)] = shades[4*y/a.box.Dy()][4*x/a.box.Dx()]
			}
		}
	}
	return preprocess.FromImage(img)
}

func (s *stage) play(frames int, scene ...actor) {
	s.t.Helper()
	s.scene = scene
	picture := s.paint()
	for range frames {
		now := time.Unix(1e9, 0).Add(time.Duration(s.frame) * time.Second / fps)
		event, decided, err := s.judge.step(picture, now)
		if err != nil && s.fault == nil {
			s.t.Fatal(err)
		}
		if event.Frame = int64(s.frame); decided {
			s.events = append(s.events, event)
		}
		s.frame++
	}
}

// expect checks the events so far, each written KIND:LABEL#TRACK.
func (s *stage) expect(want string) {
	s.t.Helper()
	var got []string
	for _, e := range s.events {
		got = append(got, fmt.Sprintf("%s:%s#%d", e.Kind, e.Label, e.Track))
	}
	if strings.Join(got, " ") != want {
		s.t.Fatalf("after %d frames:\n got %s\nwant %s", s.frame, strings.Join(got, " "), want)
	}
}
