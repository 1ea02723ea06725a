//go:build !linux

package camera

import (
	"context"
	"os"

	"facerec/internal/hint"
)

func openDevice(context.Context, string, Options) (feed, error) {
	return nil, misconfigured{hint.Errorf("let ffmpeg read the camera and pipe it in", "camera devices are read on Linux only")}
}

func widenPipe(*os.File) {}
