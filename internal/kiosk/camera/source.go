package camera

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"facerec/internal/hint"
	"facerec/internal/kiosk/private"
	"facerec/internal/pipe"
	"facerec/preprocess"
)

const sourceAdvice = "name a file, - for stdin, auto, /dev/video0, http://HOST/PATH or exec:COMMAND"

func parseSource(name string, options Options) (source, error) {
	if line, ok := strings.CutPrefix(name, "exec:"); ok {
		return commandSource(line, options)
	}
	if name == "auto" {
		return source{name: "camera", connect: func(ctx context.Context) (feed, error) { return findCamera(ctx, usbCameras, options) }}, nil
	}
	if strings.Contains(name, "://") {
		return urlSource(name, options)
	}
	if name == "" || name == "-" {
		return stdinSource(options)
	}
	info, err := os.Stat(name)
	switch {
	case strings.HasPrefix(name, "/dev/video"), strings.HasPrefix(name, "/dev/v4l/"), err == nil && info.Mode()&fs.ModeCharDevice != 0:
		return source{name: name, connect: func(ctx context.Context) (feed, error) { return openDevice(ctx, name, options) }}, nil
	case err != nil && private.HasPassword("://"+name):
		return source{}, hint.Errorf("begin a camera's address with http://", "the source is neither a file nor a URL")
	case err != nil:
		return source{}, hint.Errorf(sourceAdvice, "%w", err)
	case info.IsDir():
		return source{}, hint.Errorf("join its pictures: cat DIR/*.jpg | facerec watch --every-frame", "%s is a folder", name)
	}
	connect := func(context.Context) (feed, error) {
		file, err := os.Open(name)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		pipe.Widen(file, pipeSize)
		return newStreamFeed(file, options), nil
	}
	return source{name: name, connect: connect, recording: info.Mode().IsRegular(), once: true}, nil
}

func stdinSource(options Options) (source, error) {
	info, err := os.Stdin.Stat()
	if err != nil {
		return source{}, err
	}
	if info.Mode()&fs.ModeCharDevice != 0 {
		return source{}, hint.Errorf(sourceAdvice, "nothing is piped to stdin")
	}
	pipe.Widen(os.Stdin, pipeSize)
	connect := func(context.Context) (feed, error) { return newStreamFeed(io.NopCloser(os.Stdin), options), nil }
	return source{name: "stdin", connect: connect, recording: info.Mode().IsRegular(), once: true}, nil
}

// pipeSize lets a raw frame cross a pipe in one piece, and not in eight.
const pipeSize = 512 << 10

// streamFeed splits bytes into pictures.
type streamFeed struct {
	io.Closer
	stream *preprocess.Stream
}

func newStreamFeed(r io.ReadCloser, options Options) streamFeed {
	return streamFeed{r, preprocess.NewStream(r, options.StreamOptions)}
}

func (f streamFeed) next() (Picture, error) { return f.stream.Next() }

func (f streamFeed) rate() float64 { return f.stream.FrameRate() }
