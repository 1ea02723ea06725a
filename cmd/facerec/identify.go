package main

import (
	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/roster"
	"facerec/preprocess"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "identify",
		Category:  groupPeople,
		Usage:     "name the enrolled people in pictures",
		ArgsUsage: "[INPUT...]",
		Description: `INPUT is a file, a folder, or - for stdin, which is the default and may carry any number of pictures.
Each face gets a line of SOURCE, LABEL and SCORE, the largest first. A stranger is "unknown".

Examples:
   facerec identify visitor.jpg
   facerec identify party/ --annotate named/
   ffmpeg -i door.mp4 -f yuv4mpegpipe - | facerec identify --liveness --json`,
		Flags: append(galleryFlags(), modelFlag(), strangerRateFlag(), minFaceFlag(), closedSetFlag(), jsonFlag(),
			&cli.BoolFlag{Name: "liveness", Usage: `say "spoof" for a photo or a screen that is held up to the camera`, DisableDefaultText: true},
			&cli.StringFlag{Name: "annotate", Usage: "write the pictures, with boxes and names, into `DIR`", TakesFile: true}),
		Action: runIdentify,
	})
}

func runIdentify(c *cli.Context) error {
	people, err := openPeople(c, openModel)
	if err != nil {
		return err
	}
	model, policy, liveness := people.Model(), policy(c), c.Bool("liveness")
	if liveness {
		if err := model.CanCheckLiveness(); err != nil {
			return err
		}
	}
	album, err := openAlbum(c)
	if err != nil {
		return err
	}
	if err := warnIfEmpty(people); err != nil {
		return err
	}
	match := func(embedding []float32) (roster.Match, error) { return people.Match(embedding, policy) }
	return reportPictures(c, model, album, recogniser(liveness, match))
}

// recogniser names faces through match. A spoof's score is its liveness.
func recogniser(checkLiveness bool, match func([]float32) (roster.Match, error)) faceJudge {
	return func(session *infer.Session, frame *preprocess.Frame, face infer.Face) (answer, error) {
		m, err := roster.Recognise(session, frame, face, checkLiveness, match)
		return answer{Label: m.Label, Score: score(m.Score)}, err
	}
}

func warnIfEmpty(people *roster.Roster) error {
	return people.View(func(v roster.View) error {
		if v.Len() == 0 {
			warn(hint.Errorf("run `facerec enroll NAME IMAGE...`, or name another gallery with --gallery",
				"nobody is enrolled in %s, so everybody is unknown", people.Gallery().Path()))
		}
		return nil
	})
}
