package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"facerec/infer"
	"facerec/internal/roster"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "verify",
		Category:  groupDoor,
		Usage:     "check that one picture shows the named person, for badge plus face",
		ArgsUsage: "NAME [INPUT]",
		Description: `INPUT is one picture, from stdin by default. Its largest face is judged, liveness included.
The exit status is 0 for a match and for nothing else, 3 for "unknown", "no-face" or "spoof", and 1 or 2 for an error.

Examples:
   facerec verify ada visitor.jpg
   rpicam-still -n -o - | facerec verify -- "$badge" && open-door`,
		Flags:  append(galleryFlags(), modelFlag(), strangerRateFlag(), minFaceFlag(), allowPhotosFlag(), jsonFlag()),
		Action: runVerify,
	})
}

func runVerify(c *cli.Context) error {
	if c.NArg() < 1 || c.NArg() > 2 {
		return usagef(c, "verify takes a name and one picture")
	}
	people, err := openPeople(c, openModel)
	if err != nil {
		return err
	}
	if err := requireLiveness(c, people.Model()); err != nil {
		return err
	}
	name := c.Args().First()
	if err := people.View(func(v roster.View) error { _, err := v.Lookup(name); return err }); err != nil {
		return err
	}
	// Several pictures would be several tries, and leave open which of them the status is for.
	var only picture
	for p := range pictures(c.Args().Tail()) {
		if only.source != "" {
			return usagef(c, "verify takes exactly one picture, but there is also %s", p.source)
		}
		only = p
		only.source = cmp.Or(p.source, `""`)
	}
	r, err := verifyPicture(c, people, name, only)
	if r.Source = only.source; err != nil {
		r = failure(only.source, err)
	}
	out := newPrinter(c)
	if err := cmp.Or(out.print(r), out.status()); err != nil {
		return err
	}
	if infer.IsReserved(r.Label) {
		return exitMismatch
	}
	return nil
}

func verifyPicture(c *cli.Context, people *roster.Roster, name string, p picture) (result, error) {
	frame, err := p.decode()
	if err != nil {
		return result{}, err
	}
	model := people.Model()
	session := model.NewSession()
	faces, err := session.Find(frame, c.Int("min-face"))
	if err != nil {
		return result{}, err
	}
	match := func(embedding []float32) (roster.Match, error) { return people.Verify(name, embedding, policy(c)) }
	return recogniser(model.HasLiveness(), match).all(newCrew(model), session, frame, faces[:min(1, len(faces))])
}
