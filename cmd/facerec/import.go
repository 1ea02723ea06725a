//go:build !edge

package main

import (
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"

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
	if err := checkWritable(c, c.String("output")); err != nil {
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
