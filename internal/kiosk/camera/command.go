package camera

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"facerec/internal/hint"
	"facerec/internal/kiosk/private"
	"facerec/internal/pipe"
)

func commandSource(line string, options Options) (source, error) {
	switch {
	case strings.TrimSpace(line) == "":
		return source{}, hint.Errorf("for example 'exec:rpicam-vid -t 0 -n --flush --codec mjpeg -o -'", "exec: names no command")
	case private.HasPassword(line):
		return source{}, hint.Errorf("keep the URL in a file that the command reads, as in docs/watch.md",
			"the camera command holds a password, which every user of this machine could read from the process list")
	}
	connect := func(ctx context.Context) (feed, error) { return startCommand(ctx, line, options) }
	return source{name: "camera command", connect: connect}, nil
}

// commandFeed reads a command's stdout.
type commandFeed struct {
	streamFeed
	cmd    *exec.Cmd
	stop   context.CancelFunc
	stderr *tail
}

func startCommand(ctx context.Context, line string, options Options) (feed, error) {
	ctx, stop := context.WithCancel(ctx)
	f := &commandFeed{cmd: private.Shell(ctx, line), stop: stop, stderr: new(tail)}
	f.cmd.Stderr = f.stderr
	stdout, err := f.cmd.StdoutPipe()
	if err == nil {
		err = f.cmd.Start()
	}
	if err != nil {
		stop()
		return nil, misconfigured{err}
	}
	if file, ok := stdout.(*os.File); ok {
		pipe.Widen(file, pipeSize)
	}
	context.AfterFunc(ctx, func() { _ = stdout.Close() }) // A child that ignores SIGTERM must not hold up the read.
	f.streamFeed = newStreamFeed(stdout, options)
	return f, nil
}

// Close ends the command, and returns its last words if it failed by itself.
func (f *commandFeed) Close() error {
	f.stop()
	exit, failed := errors.AsType[*exec.ExitError](f.cmd.Wait())
	if !failed || !exit.Exited() {
		return nil
	}
	err := fmt.Errorf("%w: %q", exit, private.Redact(f.stderr.lastLine()))
	const cannotRun, notFound = 126, 127
	if exit.ExitCode() == cannotRun || exit.ExitCode() == notFound {
		return misconfigured{hint.Errorf("install the program, or give its full path", "%w", err)}
	}
	return err
}

// tail keeps the end of what is written to it.
type tail struct {
	text []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	const keep = 4096
	t.text = append(t.text, p...)
	if extra := len(t.text) - keep; extra > 0 {
		t.text, t.cut = t.text[:copy(t.text, t.text[extra:])], true
	}
	return len(p), nil
}

func (t *tail) lastLine() string {
	text := strings.TrimSpace(string(t.text))
	start := strings.LastIndexAny(text, "\r\n") + 1
	if start == 0 && t.cut {
		return "" // It might begin in the middle of a URL, where Redact would miss the password.
	}
	return text[start:]
}
