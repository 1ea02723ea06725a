package output

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"facerec/internal/hint"
	"facerec/internal/kiosk"
	"facerec/internal/kiosk/private"
)

// maxCommands may run at once. A grant never queues for its turn, since it would then be late.
const maxCommands = 16

// Command runs a shell command on each grant. The event is in its environment, never in its text.
type Command struct {
	line    string
	timeout time.Duration
	log     io.Writer
	warn    func(error)
	running errgroup.Group
}

// NewCommand stops a command that outlasts the timeout. Log takes what it prints.
func NewCommand(line string, timeout time.Duration, log io.Writer, warn func(error)) *Command {
	c := &Command{line: line, timeout: timeout, log: log, warn: warn}
	c.running.SetLimit(maxCommands)
	return c
}

// Send starts the command if the event is a grant.
func (c *Command) Send(event kiosk.Event) {
	if event.Kind != kiosk.Granted || event.Late() {
		return
	}
	started := c.running.TryGo(func() error {
		if err := c.run(event); err != nil {
			c.warn(fmt.Errorf("--exec for track %d: %w", event.Track, err))
		}
		return nil
	})
	if !started {
		c.warn(fmt.Errorf("--exec for track %d: not run, as %d earlier commands have not ended", event.Track, maxCommands))
	}
}

func (c *Command) run(event kiosk.Event) error {
	line, err := json.Marshal(event)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()
	cmd := private.Shell(ctx, c.line)
	cmd.Stdout, cmd.Stderr = c.log, c.log
	cmd.Env = append(cmd.Env,
		"FACEREC_TIME="+event.Time.Format(time.RFC3339Nano),
		"FACEREC_EVENT="+string(event.Kind),
		"FACEREC_LABEL="+event.Label,
		"FACEREC_SCORE="+strconv.FormatFloat(float64(event.Score), 'f', -1, 32),
		"FACEREC_TRACK="+strconv.FormatInt(event.Track, 10),
		"FACEREC_FRAME="+strconv.FormatInt(event.Frame, 10),
		"FACEREC_JSON="+string(line))
	if err = cmd.Run(); ctx.Err() != nil {
		return hint.Errorf("raise --exec-timeout if it needs longer", "stopped after %v", c.timeout)
	}
	return err
}

// Close waits for running commands, so that none is cut off with its relay switched on.
func (c *Command) Close() { _ = c.running.Wait() }
