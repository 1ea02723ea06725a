//go:build unix

package camera

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"facerec/internal/testenv"
)

func TestAutoFindsACameraThatAppearsLate(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	install := func(list string) {
		script := `#!/bin/sh
case "$*" in
--list-cameras) printf '` + list + `' ;;
'-t 0 -n --flush --width 640 --height 480 --codec yuv420 -o -') head -c 460800 /dev/zero ;;
esac`
		testenv.Must(0, os.WriteFile(filepath.Join(dir, "next"), []byte(script), 0o700))
		testenv.Must(0, os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, "rpicam-vid")))
	}
	install(`No cameras available!\n`)
	troubles := make(chan error, 64)
	c := start(source{connect: func(ctx context.Context) (feed, error) { return findCamera(ctx, dir+"/video*", Options{}) }},
		Options{Patient: true, Changed: func(err error) { troubles <- err }})
	defer c.Close()
	if err := <-troubles; !strings.Contains(err.Error(), "neither") {
		t.Errorf("without a camera: %v", err)
	}
	install(`Available cameras\n-----------------\n0 : imx708 [4608x2592]\n`)
	if width := nextWidth(t, c); width != plainW {
		t.Errorf("the frame is %d wide", width)
	}
}
