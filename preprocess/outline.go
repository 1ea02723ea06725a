package preprocess

import (
	"bytes"
	"encoding/binary"
)

// outline is what a walk over a picture's structure tells, without decoding it.
type outline struct {
	end  int // the picture's length
	turn orientation
	jpegOutline
}

// outline walks the picture at the start of the window. What it returns is partial after an error.
func (w *window) outline(f format) (o outline, err error) {
	w.resume, w.guarded = 2, false
	switch f {
	case jpegFile:
		err = w.walkJPEG(&o)
	case pngFile:
		err = w.walkPNG(&o)
	case webpFile:
		err = w.walkWebP(&o)
	case gifFile:
		err = w.walkGIF(&o)
	case bmpFile:
		err = w.walkBMP(&o)
	case pnmFile:
		err = w.walkPNM(&o)
	}
	return o, err
}

// chunk waits for a PNG or RIFF chunk that spans from at to end.
func (w *window) chunk(at int, end int64, isPixels bool) error {
	if end > MaxBytes {
		return errMalformed
	}
	// Other chunks may hold a thumbnail. One that was cut short only shows at the next chunk.
	if !w.guarded {
		w.resume = max(w.resume, at)
	}
	w.guarded = isPixels
	if !w.pixels(int(end)) {
		return errCutShort
	}
	return nil
}

func (w *window) walkPNG(o *outline) error {
	for at := 8; ; at = o.end {
		if !w.need(at + 8) {
			return errCutShort
		}
		kind := string(w.data[at+4 : at+8])
		for _, letter := range w.data[at+4 : at+8] {
			if letter|0x20 < 'a' || letter|0x20 > 'z' {
				return errMalformed
			}
		}
		end := int64(at) + 12 + int64(binary.BigEndian.Uint32(w.data[at:]))
		if err := w.chunk(at, end, kind == "IDAT" || kind == "IHDR" || kind == "IEND"); err != nil {
			return err
		}
		switch o.end = int(end); kind {
		case "eXIf":
			o.turn = exifOrientation(w.data[at+8 : o.end-4])
		case "IEND":
			return nil
		}
	}
}

func (w *window) walkWebP(o *outline) error {
	size := 8 + int64(binary.LittleEndian.Uint32(w.data[4:]))
	for o.end = 12; int64(o.end) < size; {
		at := o.end
		if !w.need(at + 8) {
			return errCutShort
		}
		kind, length := string(w.data[at:at+4]), int64(binary.LittleEndian.Uint32(w.data[at+4:]))
		if int64(at)+8+length > size || kind[0] < 'A' || kind[0] > 'Z' {
			return errMalformed
		}
		end := min(int64(at)+8+length+length&1, size)
		if err := w.chunk(at, end, kind != "EXIF"); err != nil {
			return err
		}
		if o.end = int(end); kind == "EXIF" {
			o.turn = exifOrientation(w.data[at+8 : o.end])
		}
	}
	return nil
}

func (w *window) walkGIF(o *outline) error {
	w.guard(2)
	paletteBytes := func(flags byte) int { return int(flags>>7) * 3 << (flags&7 + 1) }
	if !w.need(13) {
		return errCutShort
	}
	for at := 13 + paletteBytes(w.data[10]); w.need(at + 1); at++ {
		switch w.data[at] {
		case ';':
			if o.end = at + 1; w.interrupted(o.end) {
				return errCutShort
			}
			return nil
		case '!':
			at += 2
		case ',':
			if !w.need(at + 10) {
				return errCutShort
			}
			at += 11 + paletteBytes(w.data[at+9])
		default:
			return errMalformed
		}
		for w.need(at+1) && w.data[at] != 0 {
			at += 1 + int(w.data[at])
		}
	}
	return errCutShort
}

// tiffDirectory is the first directory of a TIFF, which is also how EXIF and MPF data are laid out.
type tiffDirectory struct {
	order   binary.ByteOrder
	entries []byte
}

func firstDirectory(data []byte) tiffDirectory {
	if len(data) < 8 || sniff(data) != tiffFile {
		return tiffDirectory{}
	}
	var order binary.ByteOrder = binary.BigEndian
	if data[0] == 'I' {
		order = binary.LittleEndian
	}
	at := int64(order.Uint32(data[4:]))
	if at+2 > int64(len(data)) {
		return tiffDirectory{}
	}
	entries := data[at+2:]
	return tiffDirectory{order, entries[:min(12*int(order.Uint16(data[at:])), len(entries))]}
}

// field returns a tag's count, and its value or the offset of its values. Both are zero if it is missing.
func (d tiffDirectory) field(tag uint16) (count, value int64) {
	const short = 3
	for e := d.entries; len(e) >= 12; e = e[12:] {
		if d.order.Uint16(e) != tag {
			continue
		}
		if count = int64(d.order.Uint32(e[4:])); d.order.Uint16(e[2:]) == short {
			return count, int64(d.order.Uint16(e[8:]))
		}
		return count, int64(d.order.Uint32(e[8:]))
	}
	return 0, 0
}

const exifPrefix = "Exif\x00\x00"

func exifOrientation(data []byte) orientation {
	const orientationTag = 0x112
	_, value := firstDirectory(bytes.TrimPrefix(data, []byte(exifPrefix))).field(orientationTag)
	if value >= int64(len(exifOrientations)) {
		return orientation{}
	}
	return exifOrientations[value]
}
