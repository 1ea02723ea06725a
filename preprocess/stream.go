package preprocess

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"
)

// StreamOptions describe a stream of raw, full-range YUV420 frames, as rpicam-vid writes them.
// The zero value reads every other kind of stream.
type StreamOptions struct {
	Width, Height int
	// Stride is the length of a row of luma with its padding. Zero means Width.
	Stride int
}

// Stream splits bytes into pictures: files back to back, MIME multipart, Y4M or raw YUV420.
type Stream struct {
	w     window
	fatal error

	raw   bool
	video rawLayout // of raw or Y4M frames
	rate  float64

	started   bool  // something has been returned
	multipart bool  // a MIME boundary has passed
	lost      bool  // the bytes ahead belong to something that needs no further result
	photo     bool  // the last picture may have a trailer
	extras    []int // the lengths of the last photo's further pictures
	trailed   bool  // a trailer has been skipped
}

// Encoded is one picture of a stream, not yet decoded.
type Encoded struct {
	buffer *buffer
	err    error
	stray  format // set with err for bytes that are no picture
	isJunk bool
}

type buffer struct {
	data  []byte
	frame Frame // set where data holds raw planes
}

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func newBuffer() *buffer {
	b := buffers.Get().(*buffer)
	b.frame = Frame{}
	return b
}

// Decode decodes the picture, on any goroutine. The frame is valid until Release.
func (e Encoded) Decode() (*Frame, error) {
	switch {
	case e.err != nil:
		return nil, e.err
	case e.buffer == nil:
		return nil, errEmpty()
	case e.buffer.frame.w > 0:
		return &e.buffer.frame, nil
	}
	return Decode(e.buffer.data)
}

// Release recycles the picture's memory. Call it at most once, when neither e nor its frame is in use.
func (e Encoded) Release() {
	if e.buffer != nil {
		buffers.Put(e.buffer)
	}
}

// NewStream reads pictures from r.
func NewStream(r io.Reader, opts StreamOptions) *Stream {
	s := &Stream{w: window{r: r}}
	if opts != (StreamOptions{}) {
		s.raw = true
		s.video, s.fatal = yuv420Layout(opts.Width, opts.Height, opts.Stride, false)
	}
	return s
}

// FrameRate returns the frames a second that the stream states, or zero. It is known after the first Next.
func (s *Stream) FrameRate() float64 { return s.rate }

// Next returns a picture as soon as its last byte has arrived, or io.EOF after the last.
// A broken picture is an Encoded whose Decode fails; reading goes on after it.
// Any error of Next's own is final.
func (s *Stream) Next() (Encoded, error) {
	for s.fatal == nil {
		if s.raw {
			if e, ok := s.rawFrame(); ok {
				return e, nil
			}
		} else if s.w.need(1) {
			if e, ok := s.step(); ok {
				s.started = true
				return e, nil
			}
			continue
		}
		s.fatal = s.w.err
	}
	return Encoded{}, s.fatal
}

// step consumes something, and reports whether that gives a result.
func (s *Stream) step() (Encoded, bool) {
	if s.video.w > 0 {
		return s.y4mStep()
	}
	if s.lost {
		s.search()
		return Encoded{}, false
	}
	f := s.w.sniff()
	switch {
	case f.streamable():
		return s.picture(f)
	case f == y4mFile:
		s.fatal = s.readY4MHeader()
		return Encoded{}, false
	case f == tiffFile && !s.started:
		return s.rest(f), true
	case f == unknown && (s.skipPadding() || s.skipMIMELine()):
		return Encoded{}, false
	}
	isTrailer := s.photo && f != heicFile && f != avifFile && f != tiffFile || f == mp4File && s.started
	s.trailed = s.trailed || isTrailer
	switch {
	case f == mp4File || f == heicFile || f == avifFile:
		s.skipBoxes()
	case f != unknown && !isTrailer && !s.started:
		s.w.r, s.w.data, s.w.err = nil, nil, io.EOF // Pictures inside it are previews at best.
	default:
		s.w.advance(1)
		s.lost = true
	}
	return Encoded{err: f.refusal(), stray: f, isJunk: true}, !isTrailer
}

// search drops bytes up to the next picture.
func (s *Stream) search() {
	at, found := findPicture(s.w.data, len(s.w.data))
	s.w.advance(at)
	if s.lost = !found; s.lost && !s.w.need(len(s.w.data)+1) {
		s.w.advance(1)
	}
}

func (s *Stream) picture(f format) (Encoded, bool) {
	o, err := s.w.outline(f)
	belongs := len(s.extras) > 0 && o.isExtra || slices.ContainsFunc(s.extras, func(length int) bool {
		const padding = 16
		return err == nil && length >= o.end && length < o.end+padding
	})
	if belongs = belongs && len(o.extras) == 0; !belongs {
		s.photo, s.extras = o.photo || len(o.extras) > 0, o.extras
	}
	if err != nil {
		return s.broken(f, err), !belongs
	}
	if belongs {
		s.w.advance(o.end)
		return Encoded{}, false
	}
	return s.cut(o.end), true
}

func (s *Stream) cut(n int) Encoded {
	b := newBuffer()
	b.data = s.w.take(b.data, n)
	return Encoded{buffer: b}
}

func (s *Stream) broken(f format, err error) Encoded {
	w := &s.w
	if f == jpegFile && errors.Is(err, errCutShort) && w.err != nil && w.guarded && !w.interrupted(len(w.data)) {
		return s.cut(len(w.data)) // It may lack only its end marker.
	}
	w.advance(min(w.resume, len(w.data)))
	s.lost = true
	return Encoded{err: f.unreadable(err)}
}

// rest returns everything up to the end of the stream as one picture.
func (s *Stream) rest(f format) Encoded {
	e := s.cut(MaxBytes)
	if s.w.need(1) {
		s.w.data, s.w.err = nil, io.EOF
		return Encoded{err: f.tooLong()}
	}
	return e
}

func isPadding(b byte) bool { return b == 0 || b == 0xff || isSpace(b) }

func (s *Stream) skipPadding() bool {
	const longestLead = 4 // A signature may begin with bytes that look like padding.
	n := 0
	for n < len(s.w.data) && isPadding(s.w.data[n]) {
		n++
	}
	if n > 0 {
		s.w.advance(max(n-longestLead, 1))
	}
	return n > 0
}

// line returns the length of the line of printable ASCII ahead, with its line break, or zero.
func (w *window) line() int {
	const longest = 1024
	for n := 0; n < longest && w.need(n+1); n++ {
		if b := w.data[n]; b == '\n' {
			return n + 1
		} else if b > '~' || b < ' ' && !isSpace(b) {
			return 0
		}
	}
	if w.err != nil && len(w.data) < longest {
		return len(w.data)
	}
	return 0
}

// skipMIMELine skips a boundary or header. Cameras get lengths and boundaries wrong, so neither is relied on.
func (s *Stream) skipMIMELine() bool {
	n := s.w.line()
	if n == 0 {
		return false
	}
	opens := func(at int) bool {
		return s.w.hasPrefix(at, "--") || s.w.hasPrefix(at, "HTTP/") || s.w.hasPrefix(at, "Content-") || s.w.hasPrefix(at, "content-")
	}
	if s.multipart = s.multipart || opens(0) || opens(n); s.multipart {
		s.w.advance(n)
		s.photo = false
	}
	return s.multipart
}

// skipBoxes skips an MP4, HEIC or AVIF file, by the lengths of its boxes (ISO/IEC 14496-12).
func (s *Stream) skipBoxes() {
	w := &s.w
	for first := true; w.need(8); first = false {
		if !first && !bytes.Contains([]byte("moov\x00mdat\x00meta\x00free\x00skip\x00wide\x00uuid\x00moof\x00mfra\x00mpvd\x00sefd"), w.data[4:8]) {
			return
		}
		size := int64(binary.BigEndian.Uint32(w.data))
		if size == 1 && w.need(16) {
			size = int64(binary.BigEndian.Uint64(w.data[8:]))
		}
		if size < 8 {
			w.advance(8)
			s.lost = true
			return
		}
		w.discard(size)
	}
}

// rawFrame reads one frame of the stream's layout. It reports false if the stream ended before it.
func (s *Stream) rawFrame() (Encoded, bool) {
	e := s.cut(s.video.bytes())
	if n := len(e.buffer.data); n < s.video.bytes() {
		e.Release()
		return Encoded{err: shortFrame(n, s.video.bytes())}, n > 0
	}
	e.buffer.frame = s.video.frame(e.buffer.data)
	return e, true
}
