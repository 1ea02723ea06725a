package camera

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"unsafe"

	"github.com/blackjack/webcam"
	"github.com/blackjack/webcam/ioctl"
	"golang.org/x/sys/unix"

	"facerec/internal/hint"
	"facerec/preprocess"
)

// Pixel formats of linux/videodev2.h.
const (
	yuyv  webcam.PixelFormat = 'Y' | 'U'<<8 | 'Y'<<16 | 'V'<<24
	yu12  webcam.PixelFormat = 'Y' | 'U'<<8 | '1'<<16 | '2'<<24
	mjpeg webcam.PixelFormat = 'M' | 'J'<<8 | 'P'<<16 | 'G'<<24
	jpeg  webcam.PixelFormat = 'J' | 'P'<<8 | 'E'<<16 | 'G'<<24
)

// device is the part of *webcam.Webcam that is used, so that tests can stand in for a camera.
type device interface {
	GetSupportedFormats() map[webcam.PixelFormat]string
	SetImageFormat(f webcam.PixelFormat, width, height uint32) (webcam.PixelFormat, uint32, uint32, error)
	SetBufferCount(count uint32) error
	StartStreaming() error
	WaitForFrame(seconds uint32) error
	GetFrame() ([]byte, uint32, error)
	ReleaseFrame(index uint32) error
	Close() error
}

// pixFormat is struct v4l2_pix_format.
type pixFormat struct {
	width, height uint32
	format        webcam.PixelFormat
	_             uint32 // field
	bytesPerLine  uint32
	_             uint32 // sizeimage
	colourSpace   uint32
	_             [3]uint32 // priv, flags, ycbcr_enc
	quantization  uint32
	_             uint32 // xfer_func
}

// limited follows V4L2_MAP_QUANTIZATION_DEFAULT.
func (p pixFormat) limited() bool {
	const byDefault, limitedRange, jpegColours = 0, 2, 7
	return p.quantization == limitedRange || p.quantization == byDefault && p.colourSpace != jpegColours
}

// formatRequest is struct v4l2_format, whose union is aligned for pointers.
type formatRequest struct {
	kind uint32
	_    [0]uintptr
	pix  pixFormat
	_    [200 - unsafe.Sizeof(pixFormat{})]byte
}

// getFormat is VIDIOC_G_FMT.
func getFormat() uintptr { return ioctl.IoRW('V', 4, unsafe.Sizeof(formatRequest{})) }

// currentFormat asks the driver what it chose. SetImageFormat returns the size that was asked for, and no stride.
func currentFormat(path string) (pixFormat, error) {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return pixFormat{}, err
	}
	defer unix.Close(fd)
	request := formatRequest{kind: webcam.V4L2_BUF_TYPE_VIDEO_CAPTURE}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), getFormat(), uintptr(unsafe.Pointer(&request))); errno != 0 {
		return pixFormat{}, errno
	}
	return request.pix, nil
}

func openDevice(ctx context.Context, path string, options Options) (feed, error) {
	cam, err := webcam.OpenWithCloseOnExec(path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, misconfigured{hint.Errorf("add this user to the group video, and log in again", "%w", err)}
	case errors.Is(err, fs.ErrNotExist):
		return nil, misconfigured{hint.Errorf("plug the camera in; `ls /dev/v4l/by-id` lists USB cameras", "%w", err)}
	case err != nil:
		return nil, misconfigured{hint.Errorf("`ls /dev/v4l/by-id` lists USB cameras", "not a camera: %w", err)}
	}
	f, err := startDevice(ctx, cam, func() (pixFormat, error) { return currentFormat(path) }, options)
	if err != nil {
		return nil, errors.Join(misconfigured{hint.Errorf(
			"stop any other program that uses it; a Raspberry Pi camera module needs the source 'exec:rpicam-vid -t 0 -n --flush --codec mjpeg -o -'",
			"%w", err)}, cam.Close())
	}
	return f, nil
}

func startDevice(ctx context.Context, cam device, chosen func() (pixFormat, error), options Options) (feed, error) {
	w, h := cmp.Or(options.Width, plainW), cmp.Or(options.Height, plainH)
	// Raw frames need no decoding, but USB 2 carries only small ones at full rate.
	preferred := []webcam.PixelFormat{yuyv, yu12, mjpeg, jpeg}
	if int64(w)*int64(h) > plainW*plainH {
		preferred = []webcam.PixelFormat{mjpeg, jpeg, yuyv, yu12}
	}
	offered := cam.GetSupportedFormats()
	first := slices.IndexFunc(preferred, func(f webcam.PixelFormat) bool { _, ok := offered[f]; return ok })
	if first < 0 {
		return nil, errors.New("the device offers none of YUYV, YUV420 and MJPEG")
	}
	if _, _, _, err := cam.SetImageFormat(preferred[first], uint32(w), uint32(h)); err != nil {
		return nil, fmt.Errorf("cannot set the picture format: %w", err)
	}
	format, err := chosen()
	if err != nil {
		return nil, fmt.Errorf("cannot read the picture format: %w", err)
	}
	if !slices.Contains(preferred, format.format) {
		return nil, errors.New("the driver chose a format other than YUYV, YUV420 and MJPEG")
	}
	const buffers = 4
	if err := cam.SetBufferCount(buffers); err != nil {
		return nil, err
	}
	if err := cam.StartStreaming(); err != nil {
		return nil, err
	}
	return &deviceFeed{ctx: ctx, device: cam, format: format}, nil
}

type deviceFeed struct {
	device
	ctx    context.Context
	format pixFormat
	spare  sync.Pool // of *devicePicture
}

func (f *deviceFeed) rate() float64 { return 0 }

// next copies the frame, since the driver's buffer is unmapped if the camera drops out while it is judged.
func (f *deviceFeed) next() (Picture, error) {
	for f.ctx.Err() == nil {
		err := f.WaitForFrame(1)
		if _, quiet := errors.AsType[*webcam.Timeout](err); quiet {
			continue
		}
		if err != nil {
			return nil, err
		}
		data, index, err := f.GetFrame()
		if errors.Is(err, unix.EAGAIN) {
			continue
		}
		if err != nil {
			return nil, err
		}
		picture, ok := f.spare.Get().(*devicePicture)
		if !ok {
			picture = &devicePicture{feed: f}
		}
		picture.data = append(picture.data[:0], data...)
		if err := f.ReleaseFrame(index); err != nil || len(data) > 0 {
			return picture, err
		}
	}
	return nil, f.ctx.Err()
}

type devicePicture struct {
	feed *deviceFeed
	data []byte
}

func (p *devicePicture) Decode() (*preprocess.Frame, error) {
	f := p.feed.format
	switch f.format {
	case yuyv:
		return preprocess.FromYUYV(p.data, int(f.width), int(f.height), int(f.bytesPerLine), f.limited())
	case yu12:
		return preprocess.FromYUV420(p.data, int(f.width), int(f.height), int(f.bytesPerLine), f.limited())
	}
	return preprocess.Decode(p.data)
}

func (p *devicePicture) Release() { p.feed.spare.Put(p) }
