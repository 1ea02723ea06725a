package main

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"facerec/internal/atomicfile"
	"facerec/internal/hint"
	"facerec/store"
)

func exportCommand() *cli.Command {
	var only repeated
	return &cli.Command{
		Name: "export", Usage: "write a backup that outlives the gallery's key", ArgsUsage: "[FILE]",
		Description: `Without FILE it goes to stdout. It is encrypted under a passphrase, in the age format.

Examples:
   facerec gallery export backup.age
   facerec gallery export --only ada --plain`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, Usage: "another way to give `FILE`"},
			passphraseFlag(),
			&cli.BoolFlag{Name: "plain", Usage: "don't encrypt: whoever gets the file can read the names and templates", DisableDefaultText: true},
			&cli.GenericFlag{Name: "only", Value: &only, Usage: "export just `NAME`; repeat it for more people"},
		},
		Action: func(c *cli.Context) error { return exportPeople(c, only) },
	}
}

func exportPeople(c *cli.Context, only []string) error {
	path, plain := cmp.Or(c.Args().First(), c.String("output"), "-"), c.Bool("plain")
	switch {
	case c.NArg() > 1 || c.NArg() == 1 && c.IsSet("output"):
		return usagef(c, "export writes one file")
	case plain && c.IsSet("passphrase-file"):
		return usagef(c, "--plain takes no passphrase")
	case path == "-" && !plain && term.IsTerminal(int(os.Stdout.Fd())):
		return usagef(c, "name a file for the backup, or redirect stdout")
	case path != "-" && holdsSomethingElse(path):
		return hint.Errorf("choose another name, or remove that file first", "%s exists, and is not an earlier export", path)
	case len(only) > 0 && path != "-" && holdsData(path):
		return hint.Errorf("choose another name, or remove that file first", "%s exists, and may hold more people than --only names", path)
	}
	gallery, err := openExistingGallery(c, store.Model{})
	if err != nil {
		return err
	}
	var secret string
	if !plain {
		if secret, err = passphrase(c, true); err != nil {
			return err
		}
	}
	var people int
	export := func(w io.Writer) (err error) {
		people, err = gallery.Export(w, secret, only...)
		return err
	}
	if path == "-" {
		err = export(os.Stdout)
	} else if info, statErr := os.Stat(path); statErr == nil && info.Mode()&fs.ModeNamedPipe != 0 { // /dev/stdout, or >(gpg)
		var pipe *os.File
		if pipe, err = os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			err = errors.Join(export(pipe), pipe.Close())
		}
	} else {
		// An export is brief, so it is finished rather than left as a partial file.
		signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		err = atomicfile.Write(path, 0o600, export)
	}
	if err == nil {
		notef("exported %s", countOfPeople(people))
	}
	return err
}

func holdsData(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

// holdsSomethingElse keeps a slip of the hand from replacing the gallery, its key or a model.
func holdsSomethingElse(path string) bool {
	if !holdsData(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	return !store.LooksLikeExport(file)
}

func importPeopleCommand() *cli.Command {
	return &cli.Command{
		Name: "import", Usage: "add the people of an export: all of them, or none", ArgsUsage: "[FILE]",
		Description: `Without FILE it reads stdin. The export must come from the same model.

Examples:
   facerec gallery import backup.age
   facerec gallery import --replace --passphrase-file secret.txt < backup.age`,
		Flags: []cli.Flag{
			passphraseFlag(),
			&cli.BoolFlag{Name: "replace", Usage: "where somebody is enrolled already, take the export's version", DisableDefaultText: true},
			&cli.BoolFlag{Name: "keep", Usage: "where somebody is enrolled already, keep the gallery's version", DisableDefaultText: true},
			jsonFlag(),
		},
		Action: importPeople,
	}
}

func importPeople(c *cli.Context) error {
	options := store.ImportOptions{Source: "stdin", Passphrase: func() (string, error) { return passphrase(c, false) }}
	switch {
	case c.NArg() > 1:
		return usagef(c, "import reads one file")
	case c.Bool("replace") && c.Bool("keep"):
		return usagef(c, "--replace and --keep exclude each other")
	case c.Bool("replace"):
		options.Conflict = store.Replace
	case c.Bool("keep"):
		options.Conflict = store.Keep
	}
	// A backup can be restored before any model is installed.
	var model store.Model
	path, err := modelPath(c)
	if _, missing := os.Stat(path); c.String("model") != "" || err == nil && !errors.Is(missing, fs.ErrNotExist) {
		if model, err = configuredBinding(c); err != nil {
			return err
		}
	}
	gallery, err := openGallery(c, model)
	if err != nil {
		return err
	}
	in := os.Stdin
	if path := orStdin(c.Args().Slice())[0]; path != "-" {
		if in, err = os.Open(path); err != nil {
			return hint.Errorf("name a file that `facerec gallery export` wrote", "%w", err)
		}
		defer in.Close()
		options.Source = path
	}
	counts, err := gallery.Import(in, options)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(counts)
	}
	notef("added %s, replaced %d, kept %d", countOfPeople(counts.Added), counts.Replaced, counts.Kept)
	return nil
}
