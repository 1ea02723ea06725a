package preprocess

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/png"
	"io"
	"os"

	"golang.org/x/image/tiff"
	"golang.org/x/image/webp"

	"facerec/internal/hint"
)

// Decode reads one picture, telling its format by content, and ignores whatever follows it.
// The frame may share memory with data.
func Decode(data []byte) (frame *Frame, err error) {
	f := sniff(data)
	defer func() {
		if fault := recover(); fault != nil { // A fault in a decoder must not stop a door.
			frame, err = nil, f.unreadable(fmt.Errorf("%w: %v", errDecoderFault, fault))
		}
	}()
	switch f {
	case jpegFile:
		frame, err = decodeJPEG(data)
	case pnmFile:
		frame, err = decodePNM(data)
	case bmpFile:
		frame, err = decodeBMP(data)
	case pngFile:
		frame, err = decodePNG(data)
	case gifFile:
		frame, err = decodeWith(f, gif.DecodeConfig, gif.Decode, data)
	case tiffFile:
		frame, err = decodeTIFF(data)
	case webpFile:
		frame, err = decodeWebP(data)
	default:
		if len(data) == 0 {
			return nil, errEmpty()
		}
		return nil, f.refusal()
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = errCutShort
	}
	if err != nil {
		return nil, f.unreadable(err)
	}
	return frame, nil
}

func errEmpty() error { return hint.Errorf("copy it again", "the file is empty") }

// DecodeFile reads the first picture in a file.
func DecodeFile(path string) (*Frame, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	s := newFileStream(file)
	defer s.recycle()
	picture, err := s.Next()
	if errors.Is(err, io.EOF) {
		return nil, s.errNoPicture()
	} else if err != nil {
		return nil, withoutPath(err)
	}
	return picture.Decode()
}

// withoutPath leaves naming the file to the caller, as every other error of this package does.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return hint.Errorf("check the path and its permissions", "%w", pathErr.Err)
	}
	return err
}

// checkClaim refuses a size that is past the limits, or more than the file could hold, before it is allocated.
func checkClaim(f format, config func(io.Reader) (image.Config, error), data []byte, fits func(pixels int64) bool) error {
	c, err := config(bytes.NewReader(data))
	if err != nil {
		return err
	}
	if err := checkSize(f, c.Width, c.Height); err != nil {
		return err
	}
	if !fits(int64(c.Width) * int64(c.Height)) {
		return errClaim(c.Width, c.Height, data)
	}
	return nil
}

func errClaim(w, h int, data []byte) error {
	return fmt.Errorf("it claims %dx%d pixels in only %d bytes", w, h, len(data))
}

// plausible bounds the formats in which a few bytes can stand for any area. Only a large, blank picture fails.
func plausible(pixels int64, data []byte) bool {
	const anyFile, pixelsPerByte = 13_000_000, 2048
	return pixels <= max(anyFile, int64(len(data))*pixelsPerByte)
}

func decodeWith(f format, config func(io.Reader) (image.Config, error), decode func(io.Reader) (image.Image, error), data []byte) (*Frame, error) {
	if err := checkClaim(f, config, data, func(pixels int64) bool { return plausible(pixels, data) }); err != nil {
		return nil, err
	}
	img, err := decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return FromImage(img), nil
}

func turned(img image.Image, turn orientation) *Frame {
	f := FromImage(img)
	f.turn = turn
	return f
}

func decodePNG(data []byte) (*Frame, error) {
	o, err := (&window{data: data}).outline(pngFile)
	if err != nil {
		return nil, err
	}
	data = data[:o.end]
	if err := checkClaim(pngFile, png.DecodeConfig, data, func(pixels int64) bool {
		const bestDeflate = 1032
		depth, samples := data[24], [7]int64{1, 0, 3, 1, 2, 0, 4}[data[25]] // DecodeConfig has checked both.
		return pixels*samples*int64(depth)/8 <= int64(len(data))*bestDeflate && plausible(pixels, data)
	}); err != nil {
		return nil, err
	}
	img, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return turned(img, o.turn), nil
}

func decodeTIFF(data []byte) (*Frame, error) {
	const dngVersionTag = 0xc612
	if count, _ := firstDirectory(data).field(dngVersionTag); count > 0 {
		return nil, format("DNG").refusal() // Its first picture is only a thumbnail.
	}
	f, err := decodeWith(tiffFile, tiff.DecodeConfig, tiff.Decode, data)
	if err == nil {
		f.turn = exifOrientation(data)
	}
	return f, err
}

func decodeWebP(data []byte) (*Frame, error) {
	o, err := (&window{data: data}).outline(webpFile)
	if err != nil {
		return nil, err
	}
	const animated = 2
	if bytes.HasPrefix(data[12:], []byte("VP8X")) && len(data) > 20 && data[20]&animated != 0 {
		return nil, format("animated WebP").refusal()
	}
	f, err := decodeWith(webpFile, webp.DecodeConfig, webp.Decode, data[:o.end])
	if err == nil {
		// VP8 has video's range, although the decoder returns a type that implies JPEG's.
		f.turn, f.limited = o.turn, f.space == ycbcr
	}
	return f, err
}
