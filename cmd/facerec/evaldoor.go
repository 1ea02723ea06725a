//go:build !edge

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"facerec/internal/hint"
	"facerec/internal/roster"
)

func doorTrialFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "door", Usage: "count missed members and strangers let in, with the model of -m", DisableDefaultText: true},
		&cli.IntFlag{Name: "members", Usage: "with --door, split the members into galleries of `N`", DefaultText: "one gallery"},
		strangerRateFlag(), minFaceFlag(),
	}
}

// firstSet returns the first of some flags that the command line has, or "".
func firstSet(c *cli.Context, flags ...string) string {
	if i := slices.IndexFunc(flags, c.IsSet); i >= 0 {
		return flags[i]
	}
	return ""
}

func runDoorTrial(c *cli.Context) error {
	if flag := firstSet(c, "preset", "pipeline", "backbone", "folds", "repeats", "test"); flag != "" {
		return usagef(c, "--door tests a finished model, and takes no --%s", flag)
	}
	trial := roster.Trial{Enrol: 3, GallerySize: c.Int("members")}
	if c.IsSet("train-per-class") {
		trial.Enrol = c.Int("train-per-class")
	}
	if c.NArg() != 1 || trial.Enrol < 1 || trial.Enrol > 1e6 || c.IsSet("members") && trial.GallerySize < 1 {
		return usagef(c, "--door takes one folder, at least 1 member, and at least 1 photo to enrol")
	}
	model, err := openModel(c)
	if err != nil {
		return err
	}
	if err := model.CanIdentify(); err != nil {
		return err
	}
	chosen := model.Calibration().StrangerRate(c.Float64("stranger-rate"))
	trial.Rates = append([]float64{min(10*chosen, 0.5), chosen, chosen / 10}, reportRates(c)...)

	subjects, err := subjectsIn(c.Args().First())
	if err != nil {
		return err
	}
	for i, s := range subjects {
		subjects[i].inputs = s.inputs[:trial.Needs(len(s.inputs))]
	}
	bar := startProgress("reading people", len(subjects))
	people := examine(model, subjects, c.Int("min-face"), bar)
	bar.Done()
	status := reportUnread(people)

	outcome, err := trial.Run(model, people)
	if errors.Is(err, roster.ErrNoMembers) {
		return hint.Errorf("add photos, or lower --train-per-class or --members", "%w: a member needs %d", err, trial.Enrol+2)
	} else if err != nil {
		return err
	}
	for _, v := range outcome.Refused {
		notef("not enrolled: %s: %v", v.Source, v.Err)
	}
	printed := outcome
	printed.Tallies = outcome.Tallies[:3]
	return cmp.Or(printDoorTrial(c, printed, outcome.Tallies[1]), writeDoorReport(c, outcome, outcome.Tallies[1]), status)
}

// reportUnread drops the pictures that could not be read, which would flatter the count of strangers.
func reportUnread(people []roster.Applicant) (status error) {
	for i := range people {
		people[i].Photos = slices.DeleteFunc(people[i].Photos, func(photo roster.Photo) bool {
			unread := photo.Err != nil && !errors.Is(photo.Err, roster.ErrNoFace)
			if unread {
				warn(fmt.Errorf("%s: %w", photo.Source, photo.Err))
				status = exitFailed
			}
			return unread
		})
	}
	return status
}

func printDoorTrial(c *cli.Context, outcome roster.TrialResult, chosen roster.Tally) error {
	if c.Bool("json") {
		return printJSON(struct {
			Accuracy  float64 `json:"accuracy"`
			Stddev    float64 `json:"stddev"`
			Members   int     `json:"members"`
			Galleries int     `json:"galleries"`
			Refused   int     `json:"refused"`
			roster.Tally
			Rates []roster.Tally `json:"rates"`
		}{1 - float64(chosen.Missed)/float64(chosen.Probes), 0, outcome.Members, outcome.Galleries, len(outcome.Refused), chosen, outcome.Tallies})
	}
	share := func(part, whole int) string {
		if whole == 0 {
			return "none tried"
		}
		return fmt.Sprintf("%d of %d (%.2f%%)", part, whole, 100*float64(part)/float64(whole))
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "members: %d, galleries: %d, enrolment photos refused: %d\n", outcome.Members, outcome.Galleries, len(outcome.Refused))
	fmt.Fprintln(out, "STRANGER RATE\tTHRESHOLD\tMEMBERS MISSED\tMISNAMED\tSTRANGERS LET IN\tABSENT MEMBERS LET IN")
	for _, t := range outcome.Tallies {
		mark := ""
		if t == chosen {
			mark = " (in use)"
		}
		fmt.Fprintf(out, "1/%.0f%s\t%.3f\t%s\t%d\t%s\t%s\n", 1/t.Rate, mark, t.Threshold, share(t.Missed, t.Probes), t.Misnamed,
			share(t.LetIn, t.Strangers), share(t.AbsenteesLetIn, t.Absentees))
	}
	return out.Flush()
}
