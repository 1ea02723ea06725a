package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/internal/hint"
)

func modelFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "model", Aliases: []string{"m"}, EnvVars: []string{"FACEREC_MODEL"}, TakesFile: true,
		Usage: "the model `FILE`", DefaultText: "default.model in the data folder",
	}
}

// configuredPath returns the value of a flag or, without one, a file in the user's XDG data folder.
func configuredPath(c *cli.Context, flag, defaultName string) (string, error) {
	if path := c.String(flag); path != "" {
		return path, nil
	}
	base := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(base) { // the specification says to ignore a relative one
		if sharesServiceFolder() {
			return filepath.Join(serviceFolder, defaultName), nil
		}
		home, err := os.UserHomeDir()
		if err != nil {
			return "", hint.Errorf("pass --"+flag+", or set XDG_DATA_HOME", "there is no data folder: %w", err)
		}
		base = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(base, "facerec", defaultName), nil
}

func modelPath(c *cli.Context) (string, error) { return configuredPath(c, "model", "default.model") }

// openModel loads the configured model, which stays mapped until the program ends.
func openModel(c *cli.Context) (*infer.Model, error) {
	path, err := modelPath(c)
	if err != nil {
		return nil, err
	}
	return openModelAt(path)
}

func openModelAt(path string) (*infer.Model, error) { return openModelWith(infer.Open, path) }

// loadModel copies the configured model, for commands that run so long that its file may be overwritten.
func loadModel(c *cli.Context) (*infer.Model, error) {
	path, err := modelPath(c)
	if err != nil {
		return nil, err
	}
	return openModelWith(infer.Load, path)
}

func openModelWith(open func(path string) (*infer.Model, error), path string) (*infer.Model, error) {
	model, err := open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, hint.Errorf("run `facerec pull` for the default face model, or `facerec train` for your own and name it with --model",
			"there is no model at %s", path)
	}
	return model, err
}
