package camera

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"facerec/internal/hint"
	"facerec/internal/kiosk/private"
	"facerec/preprocess"
)

// usbCameras leaves out a Pi's codecs and camera receiver, which are /dev/video* too.
const usbCameras = "/dev/v4l/by-id/*-video-index0"

// findCamera opens a Raspberry Pi camera module, or else the first USB camera. It chooses anew for each
// connection, since a service may start before its camera has appeared.
func findCamera(ctx context.Context, usb string, options Options) (feed, error) {
	if list, _ := private.Shell(ctx, "rpicam-vid --list-cameras").Output(); bytes.Contains(list, []byte("\n0 : ")) {
		w, h := cmp.Or(options.Width, plainW), cmp.Or(options.Height, plainH)
		codec, layout := "mjpeg", preprocess.StreamOptions{}
		if w%128 == 0 && h%2 == 0 { // Other raw frames are padded, and not alike on every Pi.
			codec, layout = "yuv420", preprocess.StreamOptions{Width: w, Height: h}
		}
		line := fmt.Sprintf("rpicam-vid -t 0 -n --flush --width %d --height %d --codec %s -o -", w, h, codec)
		return startCommand(ctx, line, Options{StreamOptions: layout})
	}
	if found, _ := filepath.Glob(usb); len(found) > 0 {
		return openDevice(ctx, found[0], options)
	}
	return nil, misconfigured{hint.Errorf("check its cable; `rpicam-vid --list-cameras` or `ls /dev/v4l/by-id` should list it",
		"there is neither a Raspberry Pi camera module nor a USB camera")}
}
