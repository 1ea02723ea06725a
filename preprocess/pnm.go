package preprocess

import "errors"

// pnmHeader describes a Netpbm picture: kinds 1 to 3 are text, and 4 to 6 their binary forms.
type pnmHeader struct {
	kind, w, h, white int
	start             int // of the samples
}

func (h pnmHeader) bitmap() bool { return h.kind%3 == 1 }

func (h pnmHeader) channels() int {
	if h.kind%3 == 0 {
		return 3
	}
	return 1
}

func (h pnmHeader) samples() int { return h.w * h.h * h.channels() }

func isSpace(b byte) bool { return b == ' ' || b-'\t' <= '\r'-'\t' }

func isDigit(b byte) bool { return b-'0' <= 9 }

// pnmNumber reads a number of up to so many digits, after any white space and comments.
func (w *window) pnmNumber(at, digits int) (value, next int, err error) {
	for inComment := false; ; at++ {
		if !w.need(at + 1) {
			return 0, 0, errCutShort
		}
		b := w.data[at]
		if inComment = b == '#' || inComment && b != '\n' && b != '\r'; !inComment && !isSpace(b) {
			break
		}
	}
	for next = at; next-at < digits && w.need(next+1) && isDigit(w.data[next]); next++ {
		value = value*10 + int(w.data[next]-'0')
	}
	if next == at {
		return 0, 0, errMalformed
	}
	return value, next, nil
}

func parsePNMHeader(data []byte) (h pnmHeader, err error) {
	if len(data) > 2 && isDigit(data[2]) {
		return h, errMalformed
	}
	w := window{data: data}
	h = pnmHeader{kind: int(data[1] - '0'), white: 1, start: 2}
	for i, field := range [...]*int{&h.w, &h.h, &h.white} {
		if i == 2 && h.bitmap() {
			break
		}
		if *field, h.start, err = w.pnmNumber(h.start, 9); err != nil {
			return h, err
		}
	}
	switch {
	case h.start == len(data):
		return h, errCutShort
	case !isSpace(data[h.start]):
		return h, errMalformed
	}
	h.start++
	return h, nil
}

// textSamples passes each sample of a text picture to use, and returns the picture's length.
func (w *window) textSamples(h pnmHeader, use func(i, value int)) (end int, err error) {
	digits := 9
	if h.bitmap() {
		digits = 1
	}
	end = h.start
	for i := range h.samples() {
		var value int
		if value, end, err = w.pnmNumber(end, digits); err != nil {
			return 0, err
		}
		use(i, value)
	}
	return end, nil
}

func (w *window) walkPNM(o *outline) error {
	h, err := parsePNMHeader(w.data)
	if err != nil {
		return err
	}
	if err := checkSize(pnmFile, h.w, h.h); err != nil {
		return err
	}
	if h.white == 0 || h.white > 65535 {
		return errors.New("its highest value is not from 1 to 65535")
	}
	w.guard(h.start)
	switch {
	case h.kind <= 3:
		o.end, err = w.textSamples(h, func(int, int) {})
		return err
	case h.bitmap():
		o.end = h.start + ceilDiv(h.w, 8)*h.h
	case h.white > 255:
		o.end = h.start + 2*h.samples()
	default:
		o.end = h.start + h.samples()
	}
	if o.end > MaxBytes {
		return pnmFile.tooLong()
	}
	if !w.pixels(o.end) {
		return errCutShort
	}
	return nil
}

func decodePNM(data []byte) (*Frame, error) {
	w := window{data: data}
	if _, err := w.outline(pnmFile); err != nil {
		return nil, err
	}
	h, err := parsePNMHeader(data)
	if err != nil {
		return nil, err
	}
	stored := data[h.start:]
	pix := stored
	if h.kind <= 3 || h.white != 255 {
		pix = make([]byte, h.samples())
	}
	set := func(i, value int) {
		if value = min(value, h.white); h.bitmap() {
			value = 1 - value
		}
		pix[i] = byte((value*255 + h.white/2) / h.white)
	}
	switch {
	case h.kind <= 3:
		_, err = w.textSamples(h, set)
	case h.bitmap():
		for i := range pix {
			x, y := i%h.w, i/h.w
			set(i, int(stored[y*ceilDiv(h.w, 8)+x/8]>>(7-x%8)&1))
		}
	case h.white > 255:
		for i := range pix {
			set(i, int(stored[2*i])<<8|int(stored[2*i+1]))
		}
	case h.white != 255:
		for i := range pix {
			set(i, int(stored[i]))
		}
	}
	if h.channels() == 3 {
		return packedFrame(pix, 3*h.w, 3, h.w, h.h), err
	}
	return greyFrame(pix, h.w, h.w, h.h), err
}
