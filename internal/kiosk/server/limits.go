package server

import (
	"bytes"
	"context"
	"image"
	"io"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"facerec/infer"
	"facerec/internal/hint"
	"facerec/preprocess"
)

// The bounds on a server, which docs/limits.md lists.
const (
	maxConnections = 1024
	maxHeader      = 16 << 10
	maxBody        = 64 << 20
	maxField       = 32 << 10
	maxParts       = 100
	maxUploads     = 128
	maxStreams     = 32
	// maxPixels may be decoded at once. A larger picture is decoded alone.
	maxPixels = 32 << 20

	headerTime  = 10 * time.Second
	bodyTime    = 60 * time.Second
	requestTime = 150 * time.Second
	idleTime    = 60 * time.Second
	queueTime   = 8 * time.Second
	drainTime   = 15 * time.Second
)

// quota is an amount that is either to be had at once, or not at all.
type quota struct {
	size int64
	used atomic.Int64
}

func (q *quota) take(n int64) bool {
	if q.used.Add(n) > q.size {
		q.give(n)
		return false
	}
	return true
}

func (q *quota) give(n int64) { q.used.Add(-n) }

// allowance is what a class of clients may hold at once.
type allowance struct{ uploads, bytes quota }

type limits struct {
	// DeepStack's key is in the body, so those bodies are read before it is known. They have an
	// allowance of their own, which leaves the page and the JSON API out of a stranger's reach.
	known, unknown allowance
	streams        quota
	// sessions holds one for each thread. Waiting for one is the queue.
	sessions chan *infer.Session
	pixels   *semaphore.Weighted
}

func newLimits(model *infer.Model) *limits {
	l := &limits{sessions: make(chan *infer.Session, runtime.GOMAXPROCS(0)), pixels: semaphore.NewWeighted(maxPixels)}
	l.known.uploads.size, l.known.bytes.size = maxUploads, 2*maxBody
	l.unknown.uploads.size, l.unknown.bytes.size = maxUploads, maxBody
	l.streams.size = maxStreams
	for range cap(l.sessions) {
		l.sessions <- model.NewSession()
	}
	return l
}

func overloaded() error {
	return refusal(http.StatusServiceUnavailable, "try again in a second", "the server is overloaded")
}

// meteredBody charges a quota for bytes as they arrive, so that a promise of many holds none of it.
type meteredBody struct {
	io.Reader
	quota *quota
	taken int64
	// refused outlasts the error, which parsers wrap or replace.
	refused error
}

func (b *meteredBody) Read(p []byte) (int, error) {
	if b.refused != nil {
		return 0, b.refused
	}
	n, err := b.Reader.Read(p)
	if b.taken+int64(n) > maxBody {
		b.refused = tooLarge()
	} else if !b.quota.take(int64(n)) {
		b.refused = overloaded()
	}
	if b.refused != nil {
		return 0, b.refused
	}
	b.taken += int64(n)
	return n, err
}

func tooLarge() error {
	return refusal(http.StatusRequestEntityTooLarge, "send fewer or smaller pictures", "the request is larger than %d MB", maxBody>>20)
}

// withSession runs work once a thread is free.
func (l *limits) withSession(ctx context.Context, work func(*infer.Session) error) error {
	patience := time.NewTimer(queueTime)
	defer patience.Stop()
	select {
	case session := <-l.sessions:
		defer func() { l.sessions <- session }()
		return work(session)
	case <-patience.C:
		return overloaded()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// withFrame decodes a picture for work. One that cannot be read is the client's fault.
func (l *limits) withFrame(ctx context.Context, picture []byte, work func(*infer.Session, *preprocess.Frame) error) error {
	return l.withSession(ctx, func(session *infer.Session) error {
		// The formats that package image does not know are hardly compressed.
		pixels := int64(len(picture))
		if size, _, err := image.DecodeConfig(bytes.NewReader(picture)); err == nil {
			pixels = int64(size.Width) * int64(size.Height)
		}
		pixels = min(max(pixels, 0), maxPixels)
		if err := l.pixels.Acquire(ctx, pixels); err != nil {
			return err
		}
		defer l.pixels.Release(pixels)
		frame, err := preprocess.Decode(picture)
		if err != nil {
			return refusal(http.StatusBadRequest, hint.Of(err), "%w", err)
		}
		return work(session, frame)
	})
}
