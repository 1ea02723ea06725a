//go:build !linux

package camera

import (
	"context"

	"facerec/internal/hint"
)

func openDevice(context.Context, string, Options) (feed, error) {
	return nil, misconfigured{hint.Errorf("let ffmpeg read the camera and pipe it in", "camera devices are read on Linux only")}
}
