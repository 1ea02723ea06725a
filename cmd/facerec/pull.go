//go:build !edge

package main

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"facerec/internal/hint"
	"facerec/train/hub"
	"facerec/train/importer"
	"facerec/train/onnx"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:     "pull",
		Category: groupModels,
		Usage:    "download and compile the default face model",
		Description: `Downloads three pinned networks (41 MB) from Hugging Face, checks their hashes, and imports them:
YuNet finds faces, SFace tells them apart, and MiniFASNet tells them from photos.
HF_ENDPOINT names a mirror, and HTTPS_PROXY a proxy.

Examples:
   facerec pull
   facerec pull -o door.model`,
		Flags: append([]cli.Flag{
			modelFlag(),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the model to `FILE`", DefaultText: "as --model", TakesFile: true},
		}, saveFlags()...),
		Action: runPull,
	})
}

func runPull(c *cli.Context) error {
	if err := noArguments(c); err != nil {
		return err
	}
	path, err := modelPath(c)
	if output := c.String("output"); output != "" {
		path, err = output, nil
	}
	if err == nil {
		err = checkWritable(c, path)
	}
	if err != nil {
		return err
	}
	var options importer.Options
	files := []hub.File{hub.Detector, hub.Embedder, hub.Liveness}
	sources := []**importer.Source{&options.Detector, &options.Embedder, &options.Liveness}
	for i, file := range files {
		notef("downloading %s (%.1f MB)", file.Name, float64(file.Size)/1e6)
		data, err := hub.Client{Endpoint: os.Getenv("HF_ENDPOINT")}.Download(observed(c), file)
		if err != nil {
			notef("To import the networks by hand, fetch these on any machine:")
			for _, file := range files {
				notef("  %s", hub.DefaultEndpoint+file.Path())
			}
			return hint.Errorf("try again, set HF_ENDPOINT to a mirror, or fetch the files above and run `facerec import --detector "+
				files[0].Name+" --embedder "+files[1].Name+" --liveness "+files[2].Name+" -o "+shellWord(path)+"`", "%w", err)
		}
		graph, err := onnx.Read(data, nil)
		if err != nil {
			return err
		}
		*sources[i] = &importer.Source{Name: file.Name, Graph: graph}
	}
	if err := importTo(c, path, options); err != nil {
		return err
	}
	notef("The networks have their own licences:")
	for _, file := range files {
		notef("  %-10s  %s (%s)", file.Licence, file.Note, file.Repository)
	}
	return nil
}

// shellWord quotes a path for a command that the user may paste.
func shellWord(path string) string {
	if strings.Trim(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./") == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
