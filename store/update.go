package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	bolt "go.etcd.io/bbolt"

	"facerec/internal/atomicfile"
	"facerec/internal/hint"
)

// Update calls change with the gallery's current contents, while every other writer waits. If change
// returns nil, all that it did is on disk when Update returns, and all that it removed or replaced is
// erased. Otherwise nothing changes. Views of this Gallery wait too, so do slow work beforehand.
// change must not call the Gallery's methods.
func (g *Gallery) Update(change func(*Tx) error) error {
	out, err := g.lockForWriting()
	if err != nil {
		return err
	}
	defer out.close()
	g.mu.Lock()
	defer g.mu.Unlock()
	if out.layout, err = g.load(out.file, true); err != nil {
		return err
	}
	before := slices.Clone(g.manifest.blocks)
	// A writer that was killed may have left its erasure unfinished.
	if err := out.settle(before); err != nil {
		return err
	}

	tx := &Tx{View: *g.view(), out: out, blocks: slices.Clone(before), firstNew: len(before), changed: map[int][]*Person{}}
	if tx.clock = tx.LastWritten(); tx.now.After(tx.clock) {
		tx.clock = tx.now
	}
	if err = change(tx); err == nil {
		err = tx.commit()
	} else if out.folder == nil && out.db != nil {
		// Blocks that were sent early are erased now, or else by the next writer.
		_ = out.settle(before)
	}
	if out.db != nil || err != nil && !tx.Exists() {
		g.seen = nil
	}
	return err
}

// writer holds the lock for one Update. It opens bbolt only once there is something to write.
type writer struct {
	gallery *Gallery
	// folder is locked in place of a file that does not exist yet.
	folder *os.File
	file   *os.File
	layout *layout
	db     *bolt.DB
}

func (g *Gallery) lockForWriting() (*writer, error) {
	for {
		w := &writer{gallery: g}
		file, info, err := openFile(g.path, os.O_RDWR)
		if errors.Is(err, fs.ErrNotExist) {
			folder := filepath.Dir(resolve(g.path))
			if err = makeFolder(folder); err == nil {
				file, err = os.Open(folder)
			}
			w.folder, err = file, w.explain(err)
		} else {
			w.file = file
		}
		if err != nil {
			return nil, err
		}
		if err := lock(file, syscall.LOCK_EX, g.options.Patience); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		// During the wait, the file may have been created or replaced.
		now, err := os.Stat(g.path)
		if w.folder != nil && err != nil || w.file != nil && err == nil && os.SameFile(info, now) {
			return w, nil
		}
		_ = file.Close()
	}
}

func (w *writer) close() {
	if w.db != nil {
		_ = w.db.Close()
	}
	if w.file != nil {
		_ = w.file.Close()
	}
	if w.folder != nil {
		_ = os.Remove(w.unborn())
		_ = w.folder.Close()
	}
}

// unborn is where a new gallery grows until it is whole. The name is fixed, so that what a kill leaves
// there does not outlast the next attempt.
func (w *writer) unborn() string {
	folder, name := filepath.Split(resolve(w.gallery.path))
	return filepath.Join(folder, "."+name+".partial")
}

func (w *writer) explain(err error) error {
	if err == nil || hint.Of(err) != "" {
		return err
	}
	return hint.Errorf("check that the disk has free space, and that you may write there", "cannot write %s: %w", w.gallery.path, err)
}

func (w *writer) open() (err error) {
	if w.db != nil {
		return nil
	}
	if w.folder != nil {
		if err := w.create(); err != nil {
			return w.explain(err)
		}
	}
	w.db, err = bolt.Open(w.file.Name(), 0o600, &bolt.Options{
		PageSize:     pageSize,
		NoStatistics: true,
		OpenFile:     func(string, int, os.FileMode) (*os.File, error) { return w.file, nil },
	})
	if err != nil {
		return w.explain(err)
	}
	// Grow the file only as far as needed: erasure reads whatever is spare.
	w.db.AllocSize = 0
	return nil
}

// create makes the key, if there is none, and an empty file.
func (w *writer) create() error {
	g := w.gallery
	secret, err := readOrMakeKey(g.options.KeyFile)
	if err != nil {
		return err
	}
	g.seen, g.header = nil, newHeader(g.header.model)
	if g.aead, g.header.keyCheck, err = derive(secret, g.header.salt); err != nil {
		return err
	}
	_ = os.Remove(w.unborn())
	w.file, err = atomicfile.Create(w.unborn(), 0o600)
	return err
}

// write puts and deletes values in one bbolt commit.
func (w *writer) write(values map[string][]byte, obsolete []string) error {
	return w.transact(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists([]byte(bucketName))
		if err != nil {
			return err
		}
		for _, key := range obsolete {
			err = errors.Join(err, bucket.Delete([]byte(key)))
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			err = errors.Join(err, bucket.Put([]byte(key), values[key]))
		}
		return err
	})
}

func (w *writer) transact(change func(*bolt.Tx) error) error {
	if err := w.open(); err != nil {
		return err
	}
	if err := w.db.Update(change); err != nil {
		return w.explain(err)
	}
	l, err := walk(w.file)
	if err == nil {
		w.layout = l
	}
	return err
}

// obsolete returns the keys of the file's blocks that are not among the live ones.
func (w *writer) obsolete(live []tag) (keys []string) {
	if w.layout == nil {
		return nil
	}
	rest := maps.Clone(w.layout.values)
	delete(rest, headerKey)
	delete(rest, manifestKey)
	for number, t := range live {
		delete(rest, blockKey(number, t))
	}
	return slices.Collect(maps.Keys(rest))
}

// commit writes the last values of a change, its manifest among them.
func (w *writer) commit(values map[string][]byte, live []tag) error {
	if err := w.write(values, w.obsolete(live)); err != nil {
		return err
	}
	if err := w.settle(live); err != nil {
		if w.folder != nil {
			return err
		}
		return hint.Errorf("free some space on the disk, then run `facerec gallery prune` to finish",
			"the change is made, but what it replaced may not be erased yet: %w", err)
	}
	if w.folder == nil {
		return nil
	}
	path := resolve(w.gallery.path)
	if err := os.Rename(w.unborn(), path); err != nil {
		return w.explain(err)
	}
	return w.explain(atomicfile.SyncDir(filepath.Dir(path)))
}
