package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"facerec/store"
)

func init() {
	subcommands := []*cli.Command{{
		Name: "list", Usage: "print a line for each person",
		Description: "The columns are name, photos, date enrolled, expiry, state (active or expired) and note.",
		Flags:       []cli.Flag{jsonFlag()}, Action: listPeople,
	}, {
		Name: "remove", Usage: "erase people from the file", ArgsUsage: "NAME...", Action: removePeople,
	}, {
		Name: "rename", Usage: "change a person's name", ArgsUsage: "OLD NEW", Action: renamePerson,
	}, {
		Name: "set", Usage: "change people's expiry or note", ArgsUsage: "NAME...", Flags: detailFlags(), Action: setDetails,
	}, {
		Name: "prune", Usage: "erase everybody whose expiry has passed, and print their names", Action: prunePeople,
	}, {
		Name: "check", Usage: "read every record, and report any damage", Action: checkGallery,
		Flags: []cli.Flag{jsonFlag(), &cli.BoolFlag{
			Name: "trust-clock", Usage: "accept the present time, after a change under a clock that was ahead", DisableDefaultText: true,
		}},
	}, exportCommand(), importPeopleCommand()}
	for _, command := range subcommands {
		command.Flags = slices.Concat([]cli.Flag{modelFlag()}, galleryFlags(), command.Flags)
	}
	commands = append(commands, &cli.Command{
		Name: "gallery", Category: groupPeople, Usage: "list, change, erase and back up the enrolled people",
		Description: `Examples:
   facerec gallery list
   facerec gallery set ada --expires 2031-05-17 --note "consent form 114"
   facerec gallery remove ada
   facerec gallery export backup.age
   facerec gallery import backup.age`,
		Subcommands: subcommands,
	})
}

func changeGallery(c *cli.Context, change func(*store.Tx) error) error {
	gallery, err := openExistingGallery(c, store.Model{})
	if err != nil {
		return err
	}
	return gallery.Update(change)
}

func listPeople(c *cli.Context) error {
	if err := noArguments(c); err != nil {
		return err
	}
	gallery, err := openExistingGallery(c, store.Model{})
	if errors.Is(err, errNoGallery) {
		warn(err)
		return nil
	} else if err != nil {
		return err
	}
	var people []store.Listed
	if err := gallery.View(func(v *store.View) error { people = v.List(); return warnOfClock(v) }); err != nil {
		return err
	}
	out, asJSON := bufio.NewWriterSize(os.Stdout, 64<<10), c.Bool("json")
	for _, p := range people {
		if asJSON {
			line, err := jsonLine(p)
			if err != nil {
				return err
			}
			_, _ = out.WriteString(line) // Flush reports the error
			continue
		}
		expires, state := "never", "active"
		if !p.Expires.IsZero() {
			expires = p.Expires.Local().Format(time.RFC3339)
		}
		if p.Expired {
			state = "expired"
		}
		fmt.Fprintf(out, "%s\t%d\t%s\t%s\t%s\t%s\n", printable(p.Name), p.Photos, p.Enrolled.Local().Format(time.DateOnly), expires, state, printable(p.Note))
	}
	return out.Flush()
}

// changeEach changes everybody whom the arguments name or, on any error, nobody.
func changeEach(c *cli.Context, done string, change func(tx *store.Tx, name string) error) error {
	if c.NArg() == 0 {
		return usagef(c, "%s needs a name", c.Command.Name)
	}
	var names []string
	err := changeGallery(c, func(tx *store.Tx) error {
		named := map[string]bool{}
		for _, name := range c.Args().Slice() {
			if named[store.NameKey(name)] {
				continue
			}
			slot, err := tx.Lookup(name)
			if err != nil {
				return err
			}
			names, named[store.NameKey(name)] = append(names, tx.Entry(slot).Name), true
			if err := change(tx, name); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		notef("%s %s", done, name)
	}
	return nil
}

func removePeople(c *cli.Context) error { return changeEach(c, "erased", (*store.Tx).Remove) }

func setDetails(c *cli.Context) error {
	d, err := details(c)
	if err != nil {
		return err
	}
	if d == (store.Details{}) {
		return usagef(c, "set needs --expires or --note")
	}
	if d.Expires != nil && !d.Expires.IsZero() && !d.Expires.After(time.Now()) {
		notef("facerec: that expiry has passed, so the person will be unknown")
	}
	return changeEach(c, "updated", func(tx *store.Tx, name string) error { return tx.Amend(name, d) })
}

func renamePerson(c *cli.Context) error {
	if c.NArg() != 2 {
		return usagef(c, "rename needs the old name and the new one")
	}
	from, to := c.Args().Get(0), c.Args().Get(1)
	if err := changeGallery(c, func(tx *store.Tx) error { return tx.Rename(from, to) }); err != nil {
		return err
	}
	notef("renamed %s to %s", from, to)
	return nil
}

func prunePeople(c *cli.Context) error {
	if err := noArguments(c); err != nil {
		return err
	}
	var names []string
	err := changeGallery(c, func(tx *store.Tx) (err error) {
		if names, err = tx.Prune(); err != nil {
			return err
		}
		return warnOfClock(&tx.View)
	})
	if errors.Is(err, errNoGallery) { // a nightly timer may run before the first enrolment
		warn(err)
		return nil
	} else if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	for _, name := range names {
		fmt.Fprintln(out, printable(name))
	}
	return out.Flush()
}

func checkGallery(c *cli.Context) error {
	err := noArguments(c)
	var model store.Model
	if err == nil && c.String("model") != "" {
		model, err = configuredBinding(c)
	}
	if err != nil {
		return err
	}
	gallery, err := openExistingGallery(c, model)
	if err != nil {
		return err
	}
	if err := gallery.Check(); err != nil {
		return err
	}
	if c.Bool("trust-clock") {
		if err := gallery.Update(func(tx *store.Tx) error { tx.TrustClock(); return nil }); err != nil {
			return err
		}
	}
	var report struct {
		People  int    `json:"people"`
		Expired int    `json:"expired"`
		Model   string `json:"model"`
	}
	err = gallery.View(func(v *store.View) error {
		report.People, report.Model = v.Len(), v.Model().ID
		for slot := range v.All() {
			if v.Expired(slot) {
				report.Expired++
			}
		}
		return warnOfClock(v)
	})
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(report)
	}
	_, err = fmt.Printf("ok: %s, %d expired, model %.12s\n", countOfPeople(report.People), report.Expired, printable(report.Model))
	return err
}
