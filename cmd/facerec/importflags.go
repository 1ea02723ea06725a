//go:build !edge

package main

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"facerec/train/importer"
)

func importOptions(c *cli.Context) (options importer.Options, err error) {
	described := firstSet(c, "scaling", "mean", "std", "bgr", "size", "layer") != ""
	switch embeds := c.IsSet("embedder") || c.IsSet("features"); {
	case c.NArg() > 0 || !embeds && !c.IsSet("detector"):
		return options, usagef(c, "import takes its networks through --detector, --embedder, --liveness and --features")
	case c.String("output") == "":
		return options, usagef(c, "import needs -o MODEL")
	case c.IsSet("embedder") && c.IsSet("features"):
		return options, usagef(c, "a model has either --embedder or --features")
	case c.IsSet("liveness") && !c.IsSet("detector"):
		return options, usagef(c, "--liveness needs --detector")
	case described && !embeds:
		return options, usagef(c, "--scaling, --mean, --std, --bgr, --size and --layer describe --embedder or --features")
	}
	options.BGR, options.Layer = c.Bool("bgr"), c.String("layer")
	if c.IsSet("size") {
		across, down, both := strings.Cut(strings.ToLower(c.String("size")), "x")
		if !both {
			down = across
		}
		options.Width, _ = strconv.Atoi(across)
		options.Height, _ = strconv.Atoi(down)
		if min(options.Width, options.Height) < 1 || max(options.Width, options.Height) > 1024 {
			return options, usagef(c, "--size is a width and height of up to 1024, such as 112x112")
		}
	}
	options.Scaling, err = chosenScaling(c)
	return options, err
}

func chosenScaling(c *cli.Context) (*importer.Scaling, error) {
	if !c.IsSet("mean") && !c.IsSet("std") {
		scaling := importer.ScalingNamed(strings.ToLower(c.String("scaling")))
		if scaling == nil && c.IsSet("scaling") && c.String("scaling") != "auto" {
			return nil, usagef(c, "--scaling is raw, unit, symmetric, imagenet or auto")
		}
		return scaling, nil
	}
	if c.IsSet("scaling") {
		return nil, usagef(c, "give either --scaling, or --mean and --std")
	}
	scaling := &importer.Scaling{Name: "custom", Deviation: [3]float32{1, 1, 1}}
	for flag, values := range map[string]*[3]float32{"mean": &scaling.Mean, "std": &scaling.Deviation} {
		if c.IsSet(flag) && !parseColour(values, c.String(flag)) {
			return nil, usagef(c, "--%s is one number, or three with commas between them", flag)
		}
	}
	if slices.Min(scaling.Deviation[:]) < 1 {
		return nil, usagef(c, "--mean and --std apply to pixels from 0 to 255, so --std is at least 1: multiply figures such as 0.485 and 0.229 by 255")
	}
	return scaling, nil
}

func parseColour(values *[3]float32, text string) bool {
	parts := strings.Split(text, ",")
	for i := range values {
		v, err := strconv.ParseFloat(strings.TrimSpace(parts[i%len(parts)]), 32)
		if err != nil || !(math.Abs(v) < 1e6) {
			return false
		}
		values[i] = float32(v)
	}
	return len(parts) == 1 || len(parts) == 3
}
