package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/internal/roster"
	"facerec/store"
)

// keyCredential is the name under which systemd hands over the gallery's key.
const keyCredential = "gallery-key"

// galleryFlags belong to every command that opens the gallery.
func galleryFlags() []cli.Flag {
	return []cli.Flag{galleryFlag(), &cli.StringFlag{
		Name: "key-file", EnvVars: []string{"FACEREC_KEY_FILE"}, TakesFile: true,
		Usage: "the `FILE` that holds the gallery's key", DefaultText: "the systemd credential " + keyCredential + ", or GALLERY.key",
	}}
}

func galleryFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "gallery", Aliases: []string{"g"}, EnvVars: []string{"FACEREC_GALLERY"}, TakesFile: true,
		Usage: "the gallery `FILE`", DefaultText: "gallery.db in the data folder",
	}
}

func galleryPath(c *cli.Context) (string, error) { return configuredPath(c, "gallery", "gallery.db") }

// credential returns the path of a credential that systemd has passed, or "".
func credential(name string) string {
	if folder := os.Getenv("CREDENTIALS_DIRECTORY"); folder != "" {
		path := filepath.Join(folder, name)
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return path
		}
	}
	return ""
}

func galleryKeyFile(c *cli.Context) string {
	if path := c.String("key-file"); path != "" {
		return path
	}
	return credential(keyCredential)
}

// openRoster opens the configured gallery for a model. One that does not exist is empty until somebody is enrolled.
func openRoster(c *cli.Context, model *infer.Model) (*roster.Roster, error) {
	path, err := galleryPath(c)
	if err != nil {
		return nil, err
	}
	people, err := roster.Open(model, path, store.Options{KeyFile: galleryKeyFile(c)})
	if err != nil {
		return nil, err
	}
	return people, people.Gallery().View(warnOfClock)
}

func warnOfClock(v *store.View) error {
	if !v.ClockIsBehind() {
		return nil
	}
	for _, entry := range v.All() {
		if !entry.Expires.IsZero() {
			warn(hint.Errorf("set the clock; if it is right, run `facerec gallery check --trust-clock`",
				"the clock says %s, but the gallery was written at %s, so everybody with an expiry is unknown",
				v.Now().Format(time.RFC3339), v.LastWritten().Local().Format(time.RFC3339)))
			break
		}
	}
	return nil
}

// detailFlags set what the gallery knows of a person besides their face.
func detailFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "expires", Usage: "recognise them only until `WHEN`: the end of 2031-05-17, 2031-05-17T18:00, 12h, 30d, or never"},
		&cli.StringFlag{Name: "note", Usage: "keep `TEXT` with them, such as a consent reference"},
	}
}

// details returns what detailFlags ask for.
func details(c *cli.Context) (store.Details, error) {
	var d store.Details
	if c.IsSet("note") {
		d.Note = new(c.String("note"))
	}
	if c.IsSet("expires") {
		expires, err := store.ParseExpiry(c.String("expires"), time.Now())
		if err != nil {
			return d, usageError{err}
		}
		d.Expires = &expires
	}
	return d, nil
}

// openGallery opens the configured gallery. With the zero model it accepts any, so that people can be
// listed, exported and erased after their model is gone.
func openGallery(c *cli.Context, model store.Model) (*store.Gallery, error) {
	path, err := galleryPath(c)
	if err != nil {
		return nil, err
	}
	return store.Open(path, store.Options{Model: model, KeyFile: galleryKeyFile(c)})
}

func openExistingGallery(c *cli.Context, model store.Model) (*store.Gallery, error) {
	gallery, err := openGallery(c, model)
	if err != nil {
		return nil, err
	}
	return gallery, gallery.View(func(v *store.View) error {
		if !v.Exists() {
			return noGalleryAt(gallery.Path())
		}
		return nil
	})
}

var errNoGallery = errors.New("there is no gallery")

func noGalleryAt(path string) error {
	return hint.Errorf("`facerec enroll` makes one; --gallery names another", "%w at %s", errNoGallery, path)
}

func configuredBinding(c *cli.Context) (store.Model, error) {
	model, err := openModel(c)
	if err != nil {
		return store.Model{}, err
	}
	return roster.Binding(model)
}
