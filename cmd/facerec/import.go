//go:build !edge

package main

import (
	"fmt"
	"math"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/train/importer"
	"facerec/train/onnx"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "import",
		Category:  groupModels,
		Usage:     "compile ONNX networks into a model",
		ArgsUsage: "-o MODEL",
		Description: `An embedder is tested on a hundred sample faces, which choose its input scaling and set its threshold.
A detector alone, or --features, makes a model for facerec train --backbone.

Examples:
   facerec import --detector yunet.onnx --embedder sface.onnx --liveness minifasnet.onnx -o door.model
   facerec import --detector yunet.onnx --embedder arcface.onnx --scaling symmetric -o door.model
   facerec import --features alexnet.onnx --scaling imagenet -o backbone.model`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "detector", Usage: "find faces with the YuNet in `FILE`", TakesFile: true},
			&cli.StringFlag{Name: "embedder", Usage: "tell faces apart with the network in `FILE`", TakesFile: true},
			&cli.StringFlag{Name: "liveness", Usage: "tell faces from photos with the MiniFASNet in `FILE`", TakesFile: true},
			&cli.StringFlag{Name: "features", Usage: "take the features of any image network in `FILE`, in place of an embedder", TakesFile: true},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the model to `FILE`", TakesFile: true},
			&cli.StringFlag{Name: "scaling", Usage: "scale pixels as `NAME`: raw (0 to 255), unit (0 to 1), symmetric (-1 to 1) or imagenet", DefaultText: "chosen for you"},
			&cli.StringFlag{Name: "mean", Usage: "or subtract `R,G,B`, or one number, from pixels of 0 to 255"},
			&cli.StringFlag{Name: "std", Usage: "and then divide by `R,G,B`, or by one number"},
			&cli.BoolFlag{Name: "bgr", Usage: "feed blue first, as networks from Caffe expect", DisableDefaultText: true},
			&cli.StringFlag{Name: "size", Usage: "the input's `WxH`, where the network leaves it open", DefaultText: "112x112; 224x224 for --features"},
			&cli.StringFlag{Name: "layer", Usage: "take the tensor called `NAME` as the output", DefaultText: "the first output; for --features, what the classifier reads"},
		}, saveFlags()),
		Action: runImport,
	})
}

func runImport(c *cli.Context) error {
	options, err := importOptions(c)
	if err != nil {
		return err
	}
	if err := checkWritable(c.String("output")); err != nil {
		return err
	}
	sources := []**importer.Source{&options.Detector, &options.Embedder, &options.Liveness, &options.Features}
	for i, role := range []string{"detector", "embedder", "liveness", "features"} {
		if c.IsSet(role) {
			graph, err := onnx.ReadFile(c.String(role))
			if err != nil {
				return fmt.Errorf("--%s: %w", role, err)
			}
			*sources[i] = &importer.Source{Name: filepath.Base(c.String(role)), Graph: graph}
		}
	}
	return importTo(c, c.String("output"), options)
}

func importOptions(c *cli.Context) (options importer.Options, err error) {
	described := slices.ContainsFunc([]string{"scaling", "mean", "std", "bgr", "size", "layer"}, c.IsSet)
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

// importTo builds a model, saves it, and says what it is good for.
func importTo(c *cli.Context, path string, options importer.Options) error {
	debug.SetGCPercent(20) // compiling drops copy after copy of the weights, and a Pi has little memory
	spec, err := importer.Build(observed(c), options)
	if err != nil {
		return err
	}
	model, err := infer.New(spec)
	if err != nil {
		return err
	}
	if err := saveModel(c, path, spec); err != nil {
		return err
	}
	switch {
	case options.Embedder != nil:
		notef("wrote %s: embeddings of %d values; a match needs a cosine of %.3f, rising to %.3f for 10,000 people",
			path, model.EmbeddingLen(), model.Threshold(1, 0), model.Threshold(10_000, 0))
		if !model.HasDetector() {
			notef("note: without --detector, the model takes faces that are already cropped, and its threshold is strict to allow for crops that are not aligned")
		} else if !model.HasLiveness() {
			notef("note: without --liveness, the model cannot tell a face from a photo of one")
		}
	case options.Features != nil:
		notef("wrote %s: %d features, for `facerec train --backbone`", path, model.EmbeddingLen())
	default:
		notef("wrote %s: a detector, for `facerec train --backbone`", path)
	}
	return nil
}
