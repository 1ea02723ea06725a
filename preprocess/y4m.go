package preprocess

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"facerec/internal/hint"
)

const y4mFrame = "FRAME"

func (s *Stream) readY4MHeader() error {
	n := s.w.line()
	l := rawLayout{subX: 2, subY: 2, limited: true}
	rangeStated := false
	for field := range strings.FieldsSeq(string(s.w.data[:n])) {
		switch value := field[1:]; field[0] {
		case 'W':
			l.w, _ = strconv.Atoi(value) // checkSize refuses what a bad number leaves.
		case 'H':
			l.h, _ = strconv.Atoi(value)
		case 'F':
			top, bottom, _ := strings.Cut(value, ":")
			frames, _ := strconv.Atoi(top)
			if seconds, _ := strconv.Atoi(bottom); frames > 0 && seconds > 0 {
				s.rate = float64(frames) / float64(seconds)
			}
		case 'X':
			if name, ok := strings.CutPrefix(value, "COLORRANGE="); ok {
				l.limited, rangeStated = name != "FULL", true
			}
		case 'C':
			switch value {
			case "420", "420jpeg", "420mpeg2", "420paldv":
			case "422":
				l.subY = 1
			case "411":
				l.subX, l.subY = 4, 1
			case "444":
				l.subX, l.subY = 1, 1
			case "mono":
				l.subX, l.subY = 0, 0
			default:
				return hint.Errorf("add `-pix_fmt yuv420p` to the ffmpeg command", "Y4M with the colour space %q is not supported", value)
			}
		}
	}
	if l.subX == 0 && !rangeStated {
		l.limited = false // ffmpeg's grey has the full range.
	}
	if err := checkSize(y4mFile, l.w, l.h); err != nil {
		return err
	}
	l.stride = l.w
	s.w.advance(n)
	s.video, s.w.exact = l, true
	return nil
}

// y4mStep is step within a Y4M stream.
func (s *Stream) y4mStep() (Encoded, bool) {
	w := &s.w
	w.need(len(y4mFrame) + 1) // One read, rather than one for each byte.
	if w.hasPrefix(0, y4mFrame) {
		if n := w.line(); n > len(y4mFrame) && isSpace(w.data[len(y4mFrame)]) {
			w.advance(n)
			s.lost, w.exact = false, true
			e, _ := s.rawFrame()
			return e, true
		}
	}
	if f := w.sniff(); f == y4mFile || f.streamable() && !s.lost { // Another file follows.
		s.video, s.lost, w.exact = rawLayout{}, false, false
		return Encoded{}, false
	}
	if !s.lost && isSpace(w.data[0]) {
		w.advance(1)
		return Encoded{}, false
	}
	skip := bytes.IndexAny(w.data[1:], "FY")
	if skip < 0 {
		skip = len(w.data) - 1
	}
	w.advance(1 + skip)
	if s.lost {
		return Encoded{}, false
	}
	s.lost, w.exact = true, false
	return Encoded{err: y4mFile.unreadable(errors.New("a frame does not start where the last one ends"))}, true
}
