package main

import (
	"io/fs"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"facerec/internal/roster"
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
	if isInput(name) {
		return nil, usagef(c, "%s is a picture or a path, but the person's name comes first; a folder of people takes --dir", name)
	}
	if _, err := store.CleanName(name); err != nil {
		return nil, usageError{err}
	}
	return []subject{{name, inputs}}, nil
}
