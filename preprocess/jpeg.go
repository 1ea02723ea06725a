package preprocess

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"strconv"
	"sync"
)

// JPEG's markers (ITU-T T.81, table B.1).
const (
	sof0 = 0xc0
	sof2 = 0xc2
	dht  = 0xc4
	rst0 = 0xd0
	soi  = 0xd8
	eoi  = 0xd9
	sos  = 0xda
	dqt  = 0xdb
	dri  = 0xdd
	app0 = 0xe0
	app1 = 0xe1
	app2 = 0xe2
	com  = 0xfe
)

// maxScans bounds the time that a progressive JPEG takes, as each scan visits every block. Encoders write about ten.
const maxScans = 100

type jpegOutline struct {
	frame     byte // the start-of-frame marker
	scans     int
	meanBytes int // of the scans that hold the blocks' means
	hasTables bool
	hasEXIF   bool
	photo     bool  // it has EXIF or XMP, so its maker may have put other data after it
	extras    []int // the lengths of the further pictures that belong to it
	isExtra   bool  // it says that it belongs to another picture
}

// walkJPEG follows segment lengths, because an EXIF thumbnail has an end marker of its own.
func (w *window) walkJPEG(o *outline) error {
	const strayBytes = 256 // Some cameras leave a few between segments.
	w.guard(2)
	for at, inMeans := 2, false; ; {
		marker, next := w.nextMarker(at, o.scans > 0)
		if inMeans && next < 0 {
			o.meanBytes += len(w.data) - at
		} else if inMeans {
			o.meanBytes += next - at
		}
		if !w.guarded && marker >= sof0 && (next-at == 2 || next-at <= strayBytes && !endsInJPEG(w.data[w.resume:at])) {
			w.guard(at) // The last segment was whole.
		}
		switch {
		case next < 0 || marker == soi || w.interrupted(next):
			return errCutShort
		case marker == eoi && o.scans > 0:
			o.end = next
			return nil
		case marker < sof0 || marker >= rst0 && marker <= eoi || !w.guarded:
			return errMalformed
		case !w.need(next + 2):
			return errCutShort
		}
		if at = next + int(binary.BigEndian.Uint16(w.data[next:])); at < next+2 {
			return errMalformed
		}
		// Metadata may hold a thumbnail.
		w.guarded = marker&0xf0 != app0 || at-next < 128
		o.photo = o.photo || marker == app1
		if !w.pixels(at) {
			return errCutShort
		}
		body := w.data[next+2 : at]
		inMeans = marker == sos && len(body) > 3 && (o.frame != sof2 || body[len(body)-3] == 0)
		switch marker {
		case sos:
			if o.frame == 0 {
				return errMalformed
			}
			if o.scans++; o.scans > maxScans {
				return fmt.Errorf("it has more than %d scans", maxScans)
			}
		case dht:
			o.hasTables = o.hasTables || o.scans == 0
		case app1, app2:
			o.readMetadata(body)
		default:
			if marker&0xf0 == sof0 && marker&3 != 0 || marker == sof0 {
				o.frame = marker
			}
		}
	}
}

// endsInJPEG tells metadata that was cut short, and ran into the next picture, from metadata with a thumbnail.
func endsInJPEG(data []byte) bool {
	return bytes.LastIndex(data, []byte{0xff, soi, 0xff}) > bytes.LastIndex(data, []byte{0xff, eoi})
}

// nextMarker returns the first marker from at, and the offset after it, or -1 if none comes.
func (w *window) nextMarker(at int, inScan bool) (marker byte, next int) {
	for w.need(at + 2) {
		i := bytes.IndexByte(w.data[at:len(w.data)-1], 0xff)
		if i < 0 {
			at = len(w.data) - 1
			continue
		}
		at += i + 1
		marker = w.data[at]
		if marker != 0xff && (!inScan || marker != 0 && marker&^7 != rst0) {
			return marker, at + 1
		}
	}
	return 0, -1
}

// maxExtras is more pictures than any camera puts in one file.
const maxExtras = 64

func (o *outline) readMetadata(body []byte) {
	if bytes.HasPrefix(body, []byte(exifPrefix)) {
		if !o.hasEXIF {
			o.turn, o.hasEXIF = exifOrientation(body), true
		}
	} else if index, ok := bytes.CutPrefix(body, []byte("MPF\x00")); ok {
		// CIPA DC-007 lists each picture in 16 bytes, with its length second. Only the first has the list.
		const entryTag = 0xb002
		directory := firstDirectory(index)
		size, start := directory.field(entryTag)
		o.isExtra = o.isExtra || size == 0
		for at := start + 16; at+16 <= min(start+size, int64(len(index))) && len(o.extras) < maxExtras; at += 16 {
			o.extras = append(o.extras, int(directory.order.Uint32(index[at+4:])))
		}
	} else if bytes.HasPrefix(body, []byte("http://ns.adobe.com/xap/")) {
		// Android lists gain maps, depth maps and videos in XMP.
		_, items, listed := bytes.Cut(body, []byte("Container:Directory"))
		o.isExtra = o.isExtra || !listed && bytes.Contains(body, []byte("hdrgm:GainMapMax"))
		for listed && len(o.extras) < maxExtras {
			_, items, listed = bytes.Cut(items, []byte(`Item:Length="`))
			digits, _, _ := bytes.Cut(items, []byte(`"`))
			if n, err := strconv.Atoi(string(digits)); err == nil && n > 0 {
				o.extras = append(o.extras, n)
			}
		}
	}
}

// standardTables is a segment with the Huffman tables of T.81 annex K, which webcams leave out.
// The standard library's encoder always writes those.
var standardTables = sync.OnceValue(func() []byte {
	var sample bytes.Buffer
	_ = jpeg.Encode(&sample, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil) // Memory takes every write.
	_, rest, _ := bytes.Cut(sample.Bytes(), []byte{0xff, dht})
	return append([]byte{0xff, dht}, rest[:binary.BigEndian.Uint16(rest)]...)
})

func decodeJPEG(data []byte) (*Frame, error) {
	o, err := (&window{data: data}).outline(jpegFile)
	switch {
	case err == nil:
		data = data[:o.end]
	case errors.Is(err, errCutShort) && o.scans == 1 && o.frame == sof0:
		// Perhaps only the end marker is missing. The decoder notices if more is.
		data = append(bytes.Clone(bytes.TrimRight(data, "\x00")), 0xff, eoi)
	default:
		return nil, err
	}
	if o.frame > sof2 {
		return nil, errors.New("lossless, hierarchical and arithmetic coding are not supported")
	}
	const pixelsPerByte = 8 * 64 // The mean of a block of 64 pixels takes a bit at least.
	if err := checkClaim(jpegFile, jpeg.DecodeConfig, data, func(pixels int64) bool {
		return pixels <= int64(o.meanBytes)*pixelsPerByte
	}); err != nil {
		return nil, err
	}
	var r io.Reader = bytes.NewReader(data)
	if !o.hasTables {
		r = io.MultiReader(bytes.NewReader(data[:2]), bytes.NewReader(standardTables()), bytes.NewReader(data[2:]))
	}
	img, failure := jpeg.Decode(r)
	if failure != nil {
		if err != nil {
			return nil, err
		}
		return nil, failure
	}
	return turned(img, o.turn), nil
}
