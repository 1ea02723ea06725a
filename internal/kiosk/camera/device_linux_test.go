package camera

import (
	"bytes"
	"context"
	"image"
	"testing"
	"unsafe"

	"github.com/blackjack/webcam"
	"golang.org/x/sys/unix"

	"facerec/internal/testenv"
)

// fakeDevice has one buffer, which it spoils on release. It is unplugged after one frame.
type fakeDevice struct {
	offered []webcam.PixelFormat
	frame   []byte
	asked   webcam.PixelFormat
	polls   int
}

func (d *fakeDevice) GetSupportedFormats() map[webcam.PixelFormat]string {
	formats := map[webcam.PixelFormat]string{}
	for _, f := range d.offered {
		formats[f] = ""
	}
	return formats
}

func (d *fakeDevice) SetImageFormat(f webcam.PixelFormat, w, h uint32) (webcam.PixelFormat, uint32, uint32, error) {
	d.asked = f
	return f, w, h, nil
}

func (d *fakeDevice) WaitForFrame(uint32) error {
	if d.polls++; d.polls == 1 {
		return new(webcam.Timeout)
	}
	return nil
}

func (d *fakeDevice) GetFrame() ([]byte, uint32, error) {
	switch d.polls {
	case 2:
		return nil, 0, unix.EAGAIN
	case 3:
		return d.frame, 0, nil
	}
	return nil, 0, unix.ENODEV
}

func (d *fakeDevice) ReleaseFrame(uint32) error   { clear(d.frame); return nil }
func (d *fakeDevice) SetBufferCount(uint32) error { return nil }
func (d *fakeDevice) StartStreaming() error       { return nil }
func (d *fakeDevice) Close() error                { return nil }

func TestADeviceIsReadInTheDriversOwnLayoutAndReconnected(t *testing.T) {
	whiteRowWithPadding := []byte{235, 128, 235, 128, 235, 128, 235, 128, 0, 0, 0, 0}
	for name, test := range map[string]struct {
		offered []webcam.PixelFormat
		width   int
		format  pixFormat
		frame   []byte
		grey    uint8
	}{
		"YUYV": {[]webcam.PixelFormat{mjpeg, yuyv}, 0, pixFormat{width: 4, height: 8, format: yuyv, bytesPerLine: 12}, bytes.Repeat(whiteRowWithPadding, 8), 255},
		"full-range YUV420": {[]webcam.PixelFormat{yu12}, 0, pixFormat{width: 4, height: 8, format: yu12, bytesPerLine: 4, quantization: 1},
			append(bytes.Repeat([]byte{235}, 32), bytes.Repeat([]byte{128}, 16)...), 235},
		"MJPEG when large": {[]webcam.PixelFormat{mjpeg, yuyv}, 1280, pixFormat{format: mjpeg}, picture(4), 0},
	} {
		options := Options{EveryFrame: true}
		options.Width = test.width
		c := start(source{connect: func(ctx context.Context) (feed, error) {
			cam := &fakeDevice{offered: test.offered, frame: bytes.Clone(test.frame)}
			return startDevice(ctx, cam, func() (pixFormat, error) {
				if cam.asked != test.format.format {
					t.Errorf("%s: asked for format %x", name, cam.asked)
				}
				return test.format, nil
			}, options)
		}}, options)
		for range 2 {
			shot := testenv.Must(next(t, c))
			img := testenv.Must(shot.Decode()).Image().(*image.RGBA)
			if got := img.RGBAAt(3, 7).G; img.Rect.Size() != image.Pt(4, 8) || got != test.grey {
				t.Errorf("%s: a frame of %v with grey %d", name, img.Rect.Size(), got)
			}
			shot.Release()
		}
		c.Close()
	}
}

func TestADeviceWithoutAKnownFormatIsRefused(t *testing.T) {
	const bayer = 'B' | 'A'<<8 | '8'<<16 | '1'<<24
	if _, err := startDevice(t.Context(), &fakeDevice{offered: []webcam.PixelFormat{bayer}}, nil, Options{}); err == nil {
		t.Error("no error")
	}
}

func TestTheFormatRequestHasTheKernelsLayout(t *testing.T) {
	var request formatRequest
	// VIDIOC_G_FMT is the request before the library's VIDIOC_S_FMT, and its number includes the size.
	if getFormat() != webcam.VIDIOC_S_FMT-1 || unsafe.Offsetof(request.pix) != unsafe.Sizeof(uintptr(0)) || unsafe.Offsetof(request.pix.quantization) != 40 {
		t.Errorf("request %#x, with the format at %d", getFormat(), unsafe.Offsetof(request.pix))
	}
}
