package store

import (
	"bytes"

	bolt "go.etcd.io/bbolt"
)

// settle erases all but the live blocks. bbolt leaves old values in its free pages, and falls back to
// the commit before where a meta page is damaged. So settle zeroes those pages, and then commits
// nothing, which points both meta pages at the same people.
func (w *writer) settle(live []tag) error {
	if w.layout == nil {
		return nil
	}
	if obsolete := w.obsolete(live); len(obsolete) > 0 {
		if err := w.write(nil, obsolete); err != nil {
			return err
		}
	}
	zeroed, err := w.layout.scrub()
	if err != nil || !zeroed && w.layout.settled() {
		return w.explain(err)
	}
	// bbolt syncs the file, and so the zeros, before it writes the meta page.
	return w.transact(func(*bolt.Tx) error { return nil })
}

// settled reports whether both meta pages lead to the same contents.
func (l *layout) settled() bool {
	return l.metas[0].valid && l.metas[1].valid && l.metas[0].root == l.metas[1].root
}

// scrub zeroes whatever the current contents do not use, up to the end of the file. It leaves pages
// that are zero already, so it needs no new space on a full disk, and wears a card no more than it must.
func (l *layout) scrub() (zeroed bool, err error) {
	if l.settled() {
		l.keepOlderFreelist()
	}
	const run = 64 * pageSize
	buffer, zeros := make([]byte, run), make([]byte, pageSize)
	isUsed := func(offset int64) bool { return offset/pageSize < int64(len(l.used)) && l.used[offset/pageSize] }
	for start := int64(0); start < l.size && err == nil; {
		if isUsed(start) {
			start += pageSize
			continue
		}
		end := start
		for end < l.size && end-start < run && !isUsed(end) {
			end = min(end+pageSize, l.size)
		}
		var old []byte
		for old, err = l.read(buffer, span{start, end - start}); err == nil && start < end; start += pageSize {
			size := min(len(old), pageSize)
			if !bytes.Equal(old[:size], zeros[:size]) {
				// A writer that was killed may not have synced the commit that freed this page.
				if !zeroed {
					zeroed, err = true, l.file.Sync()
				}
				if err == nil {
					_, err = l.file.WriteAt(zeros[:size], start)
				}
			}
			old = old[size:]
		}
	}
	return zeroed, err
}

// keepOlderFreelist spares the one thing that the older meta page needs beyond the newer one's pages,
// unless an unfinished commit has written over it.
func (l *layout) keepOlderFreelist() {
	older := l.metas[0]
	if l.metas[1].commit < older.commit {
		older = l.metas[1]
	}
	head, err := l.read(nil, span{int64(older.freelist) * pageSize, pageHead})
	if err == nil && le.Uint16(head[8:]) == freelistPage {
		_, _, _ = l.claim(older.freelist)
	}
}
