package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"facerec/internal/hint"
	"facerec/internal/kiosk"
)

func init() {
	minFace := minFaceFlag().(*cli.IntFlag)
	minFace.DefaultText = "an eighth of the frame's shorter side"
	commands = append(commands, &cli.Command{
		Name:      "watch",
		Category:  groupDoor,
		Usage:     "watch a camera, and print one decision a visit",
		ArgsUsage: "[SOURCE]",
		Description: `SOURCE is a file, - for stdin (the default), auto for a Pi camera module or else a USB camera, a V4L2
device, the http(s) URL of an MJPEG camera, or exec:COMMAND for a program that writes frames and is
restarted if it stops. Streams may be MJPEG, any pictures back to back, Y4M, or raw YUV420 with --size.
$FACEREC_WATCH names the source out of sight of other users, which suits a URL with a password.

Each event is a line of JSON: granted, denied or spoof. A file is read whole; from a live source, only
the newest frame is judged.

Examples:
   facerec watch /dev/video0 --exec 'pulse-relay 17'
   rpicam-vid -t 0 -n --flush --codec mjpeg -o - | facerec watch --mqtt mqtt://homeassistant.local
   ffmpeg -i door.mp4 -f yuv4mpegpipe -pix_fmt yuv420p - | facerec watch --every-frame`,
		Flags:  slices.Concat([]cli.Flag{modelFlag(), minFace, strangerRateFlag(), allowPhotosFlag()}, galleryFlags(), doorFlags()),
		Action: runWatch,
	})
}

func runWatch(c *cli.Context) error {
	source := os.Getenv("FACEREC_WATCH")
	switch c.NArg() {
	case 0:
	case 1:
		source = c.Args().First()
	default:
		return usagef(c, "watch takes one source; join pictures with cat, and pass --every-frame")
	}
	people, err := openPeople(c, loadModel)
	if err != nil {
		return err
	}
	if err := warnIfEmpty(people); err != nil {
		return err
	}
	d, err := openDoor(c, source, people, false)
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(c)
	defer stop()
	if err := d.run(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	return d.summary()
}

// summary judges a source that has ended by itself.
func (d *door) summary() error {
	switch counters := d.Counters(); {
	case counters.Frames == 0:
		return hint.Errorf("check that the camera program runs, and writes to stdout", "%s: there were no frames", d.camera.Name())
	case counters.Failed == counters.Frames:
		return hint.Errorf("raw frames need --size, and other video goes through ffmpeg -f yuv4mpegpipe", "%s: no frame could be judged", d.camera.Name())
	case counters.Failed > 0:
		return fmt.Errorf("%s: %d of %d frames could not be judged", d.camera.Name(), counters.Failed, counters.Frames)
	case d.unprinted.Load():
		return exitFailed
	case cameTooFast(counters):
		warn(hint.Errorf("to read a recording through a pipe, pass --every-frame", "%s: %d of %d frames were skipped as stale", d.camera.Name(), counters.Skipped, counters.Frames))
	}
	return nil
}

// cameTooFast reports whether more frames were skipped than a resting door skips of any camera.
func cameTooFast(c kiosk.Counters) bool { return c.Skipped > 6*(c.Frames-c.Skipped) }
