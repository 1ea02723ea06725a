package preprocess

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"facerec/internal/hint"
)

// format is a kind of file, known by its first bytes. Its value is its name in messages.
type format string

const (
	unknown   format = ""
	undecided format = "?" // more bytes would tell
	jpegFile  format = "JPEG"
	pngFile   format = "PNG"
	pnmFile   format = "PNM"
	gifFile   format = "GIF"
	bmpFile   format = "BMP"
	webpFile  format = "WebP"
	tiffFile  format = "TIFF"
	y4mFile   format = "Y4M"
	heicFile  format = "HEIC"
	avifFile  format = "AVIF"
	mp4File   format = "MP4 video"
	aviFile   format = "AVI video"
	mkvFile   format = "Matroska video"
	h264File  format = "H.264 video"
	pdfFile   format = "PDF"
)

// signatures are matched in order, with ? for any byte. Those of formats that can share a stream come first.
var signatures = [...]struct {
	pattern string
	format  format
}{
	{"\xff\xd8\xff", jpegFile},
	{"\x89PNG\r\n\x1a\n", pngFile},
	{"GIF87a", gifFile},
	{"GIF89a", gifFile},
	{"RIFF????WEBP", webpFile},
	{"BM??????????\x00\x00?\x00\x00\x00", bmpFile},
	{"II*\x00", tiffFile},
	{"MM\x00*", tiffFile},
	{"YUV4MPEG2 ", y4mFile},
	{"\x00\x00??ftyphe", heicFile},
	{"\x00\x00??ftypmif", heicFile},
	{"\x00\x00??ftypmsf", heicFile},
	{"\x00\x00??ftypavi", avifFile},
	{"\x00\x00??ftyp", mp4File},
	{"RIFF????AVI ", aviFile},
	{"\x1a\x45\xdf\xa3", mkvFile},
	{"\x00\x00\x00\x01\x67", h264File},
	{"\x00\x00\x00\x01\x27", h264File},
	{"%PDF-", pdfFile},
	{"II+\x00", "BigTIFF"},
	{"MM\x00+", "BigTIFF"},
	{"\xff\x0a\xfa", "JPEG XL"},
	{"\x00\x00\x00\x0cJXL ", "JPEG XL"},
	{"\x00\x00\x00\x0cjP  ", "JPEG 2000"},
	{"\xff\x4f\xff\x51", "JPEG 2000"},
	{"8BPS\x00", "Photoshop"},
	{"qoif", "QOI"},
	{"P7\n", "PAM"},
}

// sniffBytes are enough to tell any format, even a PNM with comments.
const sniffBytes = 4096

// sniff tells the format of the file that begins with head.
func sniff(head []byte) format {
	if len(head) >= 2 && head[0] == 'P' && head[1] >= '1' && head[1] <= '6' {
		switch _, err := parsePNMHeader(head[:min(len(head), sniffBytes)]); {
		case err == nil:
			return pnmFile
		case errors.Is(err, errCutShort) && len(head) < sniffBytes:
			return undecided
		}
		return unknown
	}
next:
	for _, s := range &signatures {
		for i := range len(s.pattern) {
			if i == len(head) {
				return undecided
			}
			if s.pattern[i] != '?' && s.pattern[i] != head[i] {
				continue next
			}
		}
		return s.format
	}
	return unknown
}

// pairMasks find the first two bytes of a streamable format: their masks share a bit.
var pairMasks = [2][256]uint8{
	{0xff: 1, 0x89: 2, 'P': 4, 'G': 8, 'R': 8, 'B': 16},
	{0xd8: 1, 'P': 2, '1': 4, '2': 4, '3': 4, '4': 4, '5': 4, '6': 4, 'I': 8, 'M': 16},
}

// findPicture searches arbitrary bytes for a picture that starts before end. Failing that,
// it returns the offset from which to search again when there are more bytes.
func findPicture(data []byte, end int) (at int, found bool) {
	starts := data[:min(end+1, len(data))]
	for i := 1; i < len(starts); i++ {
		if pairMasks[0][starts[i-1]]&pairMasks[1][starts[i]] == 0 {
			continue
		}
		switch f := sniffStrictly(data[i-1:]); {
		case f == undecided:
			return i - 1, false
		case f.streamable():
			return i - 1, true
		}
	}
	return max(len(starts)-1, 0), false
}

// sniffStrictly asks for more evidence than sniff, so that pixels never pass for a signature.
func sniffStrictly(head []byte) format {
	f := sniff(head)
	switch {
	case f == jpegFile && len(head) < 10, f == bmpFile && len(head) < 28:
		return undecided
	case f == jpegFile:
		return confirmJPEG(head)
	case f == bmpFile:
		planes := head[26:28]
		if head[14] == bmpOS2Header {
			planes = head[22:24]
		}
		if !bmpHeaderSize(int(head[14])) || string(planes) != "\x01\x00" {
			return unknown
		}
	}
	return f
}

// confirmJPEG wants a first segment with a known name, or a short one with a marker after it.
func confirmJPEG(head []byte) format {
	marker, end := head[3], 4+int(binary.BigEndian.Uint16(head[4:]))
	switch {
	case marker&0xf0 == app0 && slices.Contains([]string{"JFIF", "Exif", "http", "ICC_"}, string(head[6:10])):
		return jpegFile
	case marker&0xf0 != app0 && !slices.Contains([]byte{dqt, dht, com, dri, sof0, sof2}, marker), end > 512:
		return unknown
	case len(head) < end+2:
		return undecided
	case head[end] != 0xff || head[end+1] < sof0:
		return unknown
	}
	return jpegFile
}

func (f format) streamable() bool {
	return f == jpegFile || f == pngFile || f == pnmFile || f == gifFile || f == bmpFile || f == webpFile
}

func (f format) video() bool {
	return f == y4mFile || f == mp4File || f == aviFile || f == mkvFile || f == h264File
}

var (
	errCutShort     = errors.New("it is cut short")
	errMalformed    = errors.New("its structure is broken")
	errDecoderFault = errors.New("the decoder failed")
)

// refusal explains why bytes of this format give no picture.
func (f format) refusal() error {
	switch {
	case f == unknown || f == undecided:
		return hint.Errorf("facerec reads JPEG, PNG, PNM, GIF, BMP, TIFF and WebP", "not a picture in a known format")
	case f == heicFile:
		return hint.Errorf("convert it with `heif-convert photo.heic photo.jpg`; on an iPhone, choose Settings > Camera > Formats > Most Compatible", "HEIC is not supported")
	case f == avifFile:
		return hint.Errorf("convert it with `avifdec photo.avif photo.jpg` or `ffmpeg -i photo.avif photo.jpg`", "AVIF is not supported")
	case f == tiffFile:
		return hint.Errorf("pass it as a file, or convert it to PNG", "a TIFF can only be alone on a stream")
	case f == y4mFile:
		return hint.Errorf("extract a frame with `ffmpeg -i video.y4m -frames:v 1 photo.png`", "Y4M is a video, where one picture is needed")
	case f.video():
		return hint.Errorf("pipe it in with `ffmpeg -i VIDEO -f yuv4mpegpipe -pix_fmt yuv420p - | facerec ...`", "%s is not supported", f)
	}
	return hint.Errorf("convert it to JPEG or PNG", "%s is not supported", f)
}

// unreadable names the format in a decoder's error.
func (f format) unreadable(err error) error {
	if hint.Of(err) != "" {
		return err
	}
	return hint.Errorf("copy it again if it is damaged; if a viewer opens it, save it from there as JPEG or PNG", "cannot read this %s: %w", f, err)
}

// Limits on one picture.
const (
	MaxSide   = 65535
	MaxPixels = 120_000_000
	MaxBytes  = 512 << 20
)

func checkSize(f format, w, h int) error {
	if w <= 0 || h <= 0 {
		return f.unreadable(fmt.Errorf("its size is %dx%d", w, h))
	}
	if w > MaxSide || h > MaxSide || int64(w)*int64(h) > MaxPixels {
		return hint.Errorf("shrink it first", "this %s is %dx%d, past the limit of %d megapixels and %d a side", f, w, h, MaxPixels/1_000_000, MaxSide)
	}
	return nil
}

func (f format) tooLong() error {
	return hint.Errorf("shrink it first", "this %s is past the limit of %d MiB", f, MaxBytes>>20)
}
