package output

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"facerec/internal/kiosk"
	"facerec/internal/testenv"
)

func grant(label string) kiosk.Event {
	return kiosk.Event{Time: time.Unix(1e9, 0).UTC(), Kind: kiosk.Granted, Label: label, Score: 0.93, Track: 7, Frame: 412, Decided: time.Now()}
}

func lateGrant() kiosk.Event {
	e := grant("late")
	e.Decided = e.Decided.Add(-kiosk.Freshness - time.Millisecond)
	return e
}

func TestAStuckReaderStallsNothingAndGetsNoLateGrant(t *testing.T) {
	unstuck := make(chan struct{})
	written, warnings := map[string]int{}, 0
	lines := NewLines(func(e kiosk.Event) { <-unstuck; written[e.Label]++ }, false, func(error) { warnings++ })
	lines.Send(lateGrant())
	for range 10 * backlog {
		lines.Send(kiosk.Event{Kind: kiosk.Denied, Label: "unknown"})
	}
	close(unstuck)
	lines.Close()
	if written["late"] != 0 || written["unknown"] < backlog-1 || warnings == 0 || warnings > 3 {
		t.Errorf("written %v, with %d warnings", written, warnings)
	}
}

func TestARecordingLosesNoLine(t *testing.T) {
	written := 0
	lines := NewLines(func(kiosk.Event) { written++ }, true, nil)
	for range 10 * backlog {
		lines.Send(lateGrant())
	}
	if lines.Close(); written != 10*backlog {
		t.Errorf("%d lines", written)
	}
}

func TestACommandGetsFreshGrantsOnlyAndTheNameAsText(t *testing.T) {
	var log bytes.Buffer
	c := NewCommand(`printf '%s|' "$FACEREC_EVENT" "$FACEREC_LABEL" $FACEREC_SCORE $FACEREC_TRACK $FACEREC_FRAME $FACEREC_TIME "$FACEREC_JSON"`,
		time.Minute, &log, func(err error) { t.Error(err) })
	c.Send(kiosk.Event{Kind: kiosk.Denied, Decided: time.Now()})
	c.Send(kiosk.Event{Kind: kiosk.Spoof, Decided: time.Now()})
	c.Send(lateGrant())
	c.Send(grant("O'Neil; $(echo x)"))
	c.Close()
	want := `granted|O'Neil; $(echo x)|0.93|7|412|2001-09-09T01:46:40Z|` +
		`{"time":"2001-09-09T01:46:40Z","event":"granted","label":"O'Neil; $(echo x)","score":0.93,"track":7,"frame":412}|`
	if log.String() != want {
		t.Errorf("got  %s\nwant %s", &log, want)
	}
}

func TestThePackagesRelayCommandLowersItsPinWhenStopped(t *testing.T) {
	t.Parallel()
	recipe := regexp.MustCompile(`FACEREC_EXEC='(.*)'`).FindSubmatch(testenv.Must(os.ReadFile("../../../packaging/facerec.conf")))[1]
	var log bytes.Buffer
	warnings := make(chan error, 1)
	c := NewCommand(`pinctrl() { echo "$@"; }; `+string(recipe), time.Second, &log, func(err error) { warnings <- err })
	c.Send(grant("ada"))
	if c.Close(); !strings.Contains((<-warnings).Error(), "stopped after") || !strings.HasSuffix(log.String(), "set 17 op dl\n") {
		t.Errorf("the command was not stopped, or left its relay on: %s", &log)
	}
}

func TestHungCommandsDoNotPileUp(t *testing.T) {
	t.Parallel()
	warnings := make(chan error, maxCommands+1)
	c := NewCommand("sleep 60", time.Second, io.Discard, func(err error) { warnings <- err })
	defer c.Close()
	for range maxCommands + 1 {
		c.Send(grant("ada"))
	}
	if err := <-warnings; !strings.Contains(err.Error(), "not run") {
		t.Errorf("the first warning is %v", err)
	}
}
