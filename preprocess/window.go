package preprocess

import (
	"io"
	"slices"
)

// window holds the bytes of a stream from the start of the current picture, or all of a picture in memory.
// Finding a picture's end is written once over it, for splitting streams and for checking files.
type window struct {
	data   []byte
	memory []byte    // what data is a part of
	r      io.Reader // nil for a picture in memory
	err    error     // what ended r
	exact  bool      // read no more than is needed
	size   int64     // of the file that r reads, or zero

	// resume is where to look for the next picture if this one turns out to be broken.
	resume int
	// guarded says that the bytes from resume on are pixels. A picture that starts among
	// them shows that this one was cut short.
	guarded bool
}

const readBytes = 64 << 10

// need reports whether n bytes are there, waiting for them if it must.
func (w *window) need(n int) bool {
	for len(w.data) < n {
		if w.r == nil || w.err != nil || n > MaxBytes || w.interrupted(len(w.data)) {
			return false
		}
		w.fill(n - len(w.data))
	}
	return true
}

// fill reads once. Memory follows the bytes that arrive or that a file has, and never the size that a header claims.
func (w *window) fill(missing int) {
	if cap(w.data)-len(w.data) < readBytes/4 {
		sure := int(min(int64(missing), w.size))
		if need := len(w.data) + max(len(w.data)/2, sure+readBytes); cap(w.memory) < need {
			w.memory = make([]byte, need)
		}
		w.data = append(w.memory[:0], w.data...)
	}
	free := w.data[len(w.data):cap(w.data)]
	if w.exact {
		free = free[:min(len(free), missing)]
	}
	var n int
	n, w.err = io.ReadAtLeast(w.r, free, 1)
	w.data = w.data[:len(w.data)+n]
}

// guard marks the start of pixel data.
func (w *window) guard(from int) { w.resume, w.guarded = from, true }

// interrupted reports whether another picture starts in the guarded bytes before end.
func (w *window) interrupted(end int) bool {
	if !w.guarded || w.r == nil || end <= w.resume {
		return false
	}
	at, found := findPicture(w.data[w.resume:], end-w.resume)
	w.resume += at
	return found
}

// pixels waits for the pixel data that ends at end, and reports whether it is all this picture's.
func (w *window) pixels(end int) bool { return w.need(end) && !w.interrupted(end) }

// advance drops n bytes that have arrived.
func (w *window) advance(n int) { w.data, w.resume, w.guarded = w.data[n:], 0, false }

// discard drops n bytes without holding them.
func (w *window) discard(n int64) {
	for n > 0 && w.need(1) {
		step := min(n, int64(len(w.data)))
		w.advance(int(step))
		n -= step
	}
}

// take moves n bytes into dst's memory, reading straight into it. They are fewer if the stream ends.
func (w *window) take(dst []byte, n int) []byte {
	if n > len(fileWindow{}) && n <= len(w.data) { // A large picture keeps its memory, and the window gets dst's.
		taken := w.data[:n]
		w.advance(n)
		w.data = append(dst[:0], w.data...)
		w.memory = w.data
		return taken
	}
	dst = append(dst[:0], w.data[:min(n, len(w.data))]...)
	w.advance(len(dst))
	for len(dst) < n && w.err == nil {
		dst = slices.Grow(dst, min(n-len(dst), max(len(dst), 4<<20, int(min(w.size, MaxBytes))+1-len(dst))))
		var got int
		got, w.err = io.ReadAtLeast(w.r, dst[len(dst):min(n, cap(dst))], 1)
		dst = dst[:len(dst)+got]
	}
	return dst
}

// sniff waits until the format of what comes next is known.
func (w *window) sniff() format {
	for {
		if f := sniff(w.data); f != undecided {
			return f
		}
		if !w.need(len(w.data) + 1) {
			return unknown
		}
	}
}

// hasPrefix waits only until it can tell whether the bytes at an offset are these.
func (w *window) hasPrefix(at int, prefix string) bool {
	for i := range len(prefix) {
		if !w.need(at+i+1) || w.data[at+i] != prefix[i] {
			return false
		}
	}
	return true
}
