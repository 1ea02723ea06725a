package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/roster"
)

// minFaceFlag is read with c.Int("min-face"), which is 0 by default.
func minFaceFlag() cli.Flag {
	return &cli.IntFlag{
		Name: "min-face", Usage: "look only for faces at least `PIXELS` wide", DefaultText: "40, or more in a large picture",
		Action: func(c *cli.Context, pixels int) error {
			if pixels < 1 {
				return usagef(c, "--min-face must be at least 1")
			}
			return nil
		},
	}
}

// rate is a share that is written as 0.001, 0.1% or 1/1000.
type rate float64

func (r *rate) String() string { return strconv.FormatFloat(float64(*r), 'g', -1, 64) }

func (r *rate) Set(text string) error {
	part, whole, isFraction := strings.Cut(text, "/")
	if !isFraction {
		whole = "1"
		if percent, ok := strings.CutSuffix(text, "%"); ok {
			part, whole = percent, "100"
		}
	}
	a, errA := strconv.ParseFloat(part, 64)
	b, errB := strconv.ParseFloat(whole, 64)
	if share := a / b; errA != nil || errB != nil || !(share >= 1e-9 && share <= 0.5) {
		return errors.New("give a share from 1e-9 to 0.5, such as 0.001, 0.1% or 1/1000")
	}
	*r = rate(a / b)
	return nil
}

// strangerRateFlag is read with c.Float64("stranger-rate"), which is 0 by default.
func strangerRateFlag() cli.Flag {
	return &cli.GenericFlag{
		Name: "stranger-rate", EnvVars: []string{"FACEREC_STRANGER_RATE"}, Value: new(rate),
		Usage: "name at most this `SHARE` of strangers, as in 1/10000", DefaultText: "the model's; 1/1000 for a pulled or imported one",
	}
}

// policy returns what --stranger-rate and --closed-set ask for, where the command has them.
func policy(c *cli.Context) roster.Policy {
	return roster.Policy{StrangerRate: c.Float64("stranger-rate"), ClosedSet: c.Bool("closed-set")}
}

func allowPhotosFlag() cli.Flag {
	return &cli.BoolFlag{Name: "allow-photos", Usage: "accept a model without liveness, which a printed photo fools", DisableDefaultText: true}
}

// requireLiveness guards the commands that open doors.
func requireLiveness(c *cli.Context, model *infer.Model) error {
	if model.HasLiveness() || c.Bool("allow-photos") {
		return nil
	}
	return hint.Errorf("use the model of `facerec pull`, import one with --liveness, or accept the risk with --allow-photos",
		"this model has no liveness check, so a photo of a member would open the door")
}

// openPeople loads the configured model, which must be able to identify, and its gallery.
func openPeople(c *cli.Context, open func(*cli.Context) (*infer.Model, error)) (*roster.Roster, error) {
	model, err := open(c)
	if err != nil {
		return nil, err
	}
	if err := model.CanIdentify(); err != nil {
		return nil, err
	}
	return openRoster(c, model)
}
