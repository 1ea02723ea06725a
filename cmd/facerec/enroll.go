package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/roster"
	"facerec/preprocess"
	"facerec/store"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "enroll",
		Aliases:   []string{"enrol"},
		Category:  groupPeople,
		Usage:     "add people to the gallery, or photos to a person",
		ArgsUsage: "NAME IMAGE... | --dir DIR",
		Description: `Three or more photos of a person work best. IMAGE is a file, a folder, or - for stdin.
Each photo gets a line of SOURCE, NAME and its likeness to the person. A photo is refused, with the reason,
if its face is tiny, blurred or in profile, disagrees with the others, or is enrolled under another name.

Examples:
   facerec enroll ada ada1.jpg ada2.jpg ada3.jpg
   facerec enroll "Grace Hopper" grace/ --expires 30d --note "consent form 17"
   facerec enroll --dir staff/`,
		Flags: slices.Concat(galleryFlags(), detailFlags(), []cli.Flag{modelFlag(), minFaceFlag(), jsonFlag(),
			&cli.StringFlag{Name: "dir", Usage: "enroll everybody in `DIR`, which has one folder or one photo a person", TakesFile: true},
			&cli.BoolFlag{Name: "replace", Usage: "drop the person's earlier photos", DisableDefaultText: true},
			&cli.BoolFlag{Name: "look-alike", Usage: "accept a face that is enrolled under another name, such as a twin's", DisableDefaultText: true},
		}),
		Action: runEnroll,
	})
}

// subject is a person's name, and the INPUTs that have their photos.
type subject struct {
	name   string
	inputs []string
}

// enrolBatch is the number of people in one transaction: few enough to keep no other writer waiting.
const enrolBatch = 256

func runEnroll(c *cli.Context) error {
	subjects, err := subjectsToEnroll(c)
	if err != nil {
		return err
	}
	options := roster.EnrolOptions{Replace: c.Bool("replace"), LookAlike: c.Bool("look-alike")}
	if options.Details, err = details(c); err != nil {
		return err
	}
	people, err := openPeople(c, openModel)
	if err != nil {
		return err
	}
	report := enrolReport{out: newPrinter(c), boxes: people.Model().HasDetector()}
	bar := startProgress("enrolling", len(subjects))
	defer bar.Done()
	for batch := range slices.Chunk(subjects, enrolBatch) {
		outcomes, err := people.Enrol(examine(people.Model(), batch, c.Int("min-face"), bar), options)
		if err != nil {
			return err
		}
		if err := report.add(outcomes); err != nil {
			return err
		}
	}
	notef("%s", report.summary())
	return report.out.status()
}

func subjectsToEnroll(c *cli.Context) ([]subject, error) {
	if c.IsSet("dir") {
		if c.NArg() > 0 {
			return nil, usagef(c, "with --dir, the names come from DIR, and enroll takes no arguments")
		}
		return subjectsIn(c.String("dir"))
	}
	name, inputs := c.Args().First(), c.Args().Tail()
	stdin, err := os.Stdin.Stat()
	if piped := err == nil && stdin.Mode()&fs.ModeCharDevice == 0; c.NArg() == 0 || len(inputs) == 0 && !piped {
		return nil, usagef(c, "enroll takes a name and photos, or --dir")
	}
	if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
		if _, err := preprocess.DecodeFile(name); err == nil {
			return nil, usagef(c, "%s is a picture, but the person's name comes first", name)
		}
	}
	if _, err := store.CleanName(name); err != nil {
		return nil, usageError{err}
	}
	return []subject{{name, inputs}}, nil
}

// subjectsIn lists a person for each folder and each picture in dir. Those of one name are one person.
func subjectsIn(dir string) ([]subject, error) {
	const form = "give a folder that has one folder, or one photo, for each person"
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, hint.Errorf(form, "%w", err)
	}
	found := map[string][]string{}
	for path := range preprocess.Walk(dir) { // reading a path again reports what was wrong with it
		if inside, err := filepath.Rel(dir, path); err == nil {
			top, _, _ := strings.Cut(inside, string(filepath.Separator))
			found[top] = append(found[top], path)
		}
	}
	var subjects []subject
	places := map[string]int{}
	for _, entry := range entries {
		name, path, inputs := entry.Name(), filepath.Join(dir, entry.Name()), found[entry.Name()]
		if len(inputs) == 0 && entry.IsDir() && !preprocess.IsJunk(name) {
			inputs = []string{path} // to be reported as empty
		}
		if len(inputs) == 0 {
			continue
		}
		if inputs[0] == path && !entry.IsDir() {
			name = strings.TrimSuffix(name, filepath.Ext(name))
		}
		place, seen := places[store.NameKey(name)]
		if !seen {
			place, places[store.NameKey(name)] = len(subjects), len(subjects)
			subjects = append(subjects, subject{name: name})
		}
		subjects[place].inputs = append(subjects[place].inputs, inputs...)
	}
	if len(subjects) == 0 {
		return nil, hint.Errorf(form, "%s has no pictures", dir)
	}
	return subjects, nil
}

// examine reads the subjects' photos on all threads, and adds a step to the bar for each subject.
func examine(model *infer.Model, subjects []subject, minFace int, bar *progress) []roster.Applicant {
	type job struct {
		subject int
		picture picture
		photo   roster.Photo
	}
	jobs := func(yield func(job) bool) {
		for i, s := range subjects {
			for p := range pictures(s.inputs) {
				if !yield(job{subject: i, picture: p}) {
					return
				}
			}
		}
	}
	newWorker := func() func(job) job {
		session := model.NewSession()
		return func(j job) job {
			defer j.picture.encoded.Release()
			frame, err := j.picture.decode()
			if j.photo = (roster.Photo{Source: j.picture.source, Err: err}); err == nil {
				j.photo = roster.Examine(session, j.picture.source, frame, minFace)
			}
			return j
		}
	}
	applicants := make([]roster.Applicant, len(subjects))
	_ = inOrder(jobs, newWorker, func(j job) error {
		a := &applicants[j.subject]
		if a.Photos == nil {
			bar.Add(1)
		}
		a.Name, a.Photos = subjects[j.subject].name, append(a.Photos, j.photo)
		return nil
	})
	return applicants
}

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
		line.Faces = []answer{{Label: name, Score: line.Score, Box: []int{v.Box.Min.X, v.Box.Min.Y, v.Box.Dx(), v.Box.Dy()}}}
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
			return fmt.Sprintf("%d people", len(names))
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
