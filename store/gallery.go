// Package store keeps a gallery of enrolled people in one encrypted bbolt file, which docs/gallery.md
// specifies. Several processes may share it, a crash loses nothing that was acknowledged, damage is
// reported, and whatever is removed or replaced is erased from the file.
package store

import (
	"crypto/cipher"
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"facerec/internal/hint"
)

// Options configure Open. The zero value opens a gallery of any model, with the key beside it.
type Options struct {
	// Model is the embedding that the gallery must be bound to, and that a new one will be.
	Model Model
	// KeyFile defaults to DefaultKeyFile. It is made along with a new gallery, and at no other time.
	KeyFile string
	// Observe keeps a search index in step with the gallery, which holds no templates in memory. It is
	// told each slot's template as that is loaded or changed, or nil when the slot is vacated, and must
	// copy what it keeps. Calls overlap neither each other nor a View.
	Observe func(slot int, template []float32)
	// Reserve is told how many slots there are before Observe hears of them, so that an index can grow at once.
	Reserve func(slots int)
	// Patience is how long a writer waits for another that writes nothing. It defaults to a minute.
	Patience time.Duration
	// Now defaults to time.Now.
	Now func() time.Time
}

// Gallery is a gallery file, and its entries as last read. It is safe for concurrent use. Between
// calls it holds neither a lock nor an open file, so there is nothing to close.
type Gallery struct {
	path    string
	options Options

	// mu guards what follows. Whoever also needs the file's lock takes that first.
	mu sync.RWMutex
	// seen is the state of the file that the fields below reflect. It is nil where they reflect none.
	seen   *stamp
	header header
	aead   cipher.AEAD
	// manifest lists the blocks as loaded. A zero tag marks one that must be read again.
	manifest manifest
	people   directory
}

// stamp changes whenever the file does. Its info is nil where there is no file.
type stamp struct {
	info  fs.FileInfo
	metas [2]meta
}

func (s *stamp) equal(t *stamp) bool {
	if s.info == nil || t.info == nil {
		return s.info == t.info
	}
	return s.metas == t.metas && os.SameFile(s.info, t.info) && s.info.Size() == t.info.Size() && s.info.ModTime().Equal(t.info.ModTime())
}

// Open reads and authenticates the whole gallery. One that does not exist yet is empty, and is
// created, with its key, by the first Update that stores somebody.
func Open(path string, options Options) (*Gallery, error) {
	if path == "" {
		return nil, hint.Errorf("name one with --gallery", "the gallery's path is empty")
	}
	if options.Model != (Model{}) && !options.Model.valid() {
		return nil, hint.Errorf("use a face model", "an embedding of %d values with the ID %q cannot fill a gallery", options.Model.Dim, options.Model.ID)
	}
	if options.KeyFile == "" {
		options.KeyFile = DefaultKeyFile(path)
	}
	if options.Observe == nil {
		options.Observe = func(int, []float32) {}
	}
	if options.Reserve == nil {
		options.Reserve = func(int) {}
	}
	if options.Patience == 0 {
		options.Patience = time.Minute
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	g := &Gallery{path: path, options: options}
	if err := g.View(func(*View) error { return nil }); err != nil {
		return nil, err
	}
	return g, nil
}

// BoundModel returns the model that a gallery was enrolled with. It needs no key and reads nobody's
// record. For a missing gallery the error matches fs.ErrNotExist.
func BoundModel(path string) (model Model, err error) {
	file, _, err := openFile(path, os.O_RDONLY)
	if err != nil {
		return model, err
	}
	defer file.Close()
	err = readSteadily(file, time.Minute, func() error {
		l, err := walk(file)
		if err != nil {
			return err
		}
		h, err := l.header()
		model = h.model
		return err
	})
	return model, err
}

// readSteadily runs read without a lock, so that a reader holds up no writer. A commit in mid-read
// looks like damage, so that verdict stands only when it is repeated under the lock.
func readSteadily(file *os.File, patience time.Duration, read func() error) error {
	var err error
	for range 3 {
		if err = read(); !errors.Is(err, ErrDamaged) {
			return err
		}
	}
	if err := lock(file, syscall.LOCK_SH, patience); err != nil {
		return err
	}
	defer func() { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) }()
	return read()
}

// Path returns the path that the gallery was opened with.
func (g *Gallery) Path() string { return g.path }

// View calls look with the gallery as it is on disk now. That costs a few system calls where nothing
// has changed, and otherwise the blocks that have. Where the file has turned unreadable or damaged,
// View fails and look is not called. look must not call the Gallery's methods.
func (g *Gallery) View(look func(*View) error) error {
	current := &stamp{}
	file, info, err := openFile(g.path, os.O_RDONLY)
	if err == nil {
		defer file.Close()
		current.info = info
		current.metas, err = readMetas(file)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	g.mu.RLock()
	if g.seen != nil && g.seen.equal(current) {
		defer g.mu.RUnlock()
		return look(g.view())
	}
	g.mu.RUnlock()

	// A load that succeeds keeps the mutex, so that look sees what was loaded.
	err = readSteadily(file, g.options.Patience, func() error {
		g.mu.Lock()
		_, err := g.load(file, false)
		if err != nil {
			g.mu.Unlock()
		}
		return err
	})
	if err != nil {
		return err
	}
	defer g.mu.Unlock()
	return look(g.view())
}

// Check reads and authenticates every record again. It also reports damage that the gallery has so
// far survived: the loss of one of its two commit records.
func (g *Gallery) Check() error {
	file, _, err := openFile(g.path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	return readSteadily(file, g.options.Patience, func() error {
		g.mu.Lock()
		defer g.mu.Unlock()
		clear(g.manifest.blocks)
		l, err := g.load(file, false)
		if err == nil && (!l.metas[0].valid || !l.metas[1].valid) {
			err = failure(ErrDamaged, "nobody is lost, and the next change repairs it; export a backup now, as the disk may be failing",
				"%s is damaged: one of its two meta pages is broken", g.path)
		}
		return err
	})
}
