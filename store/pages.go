package store

import (
	"bytes"
	"errors"
	"hash/fnv"
	"io"
	"os"
)

// bbolt trusts its pages: a damaged one makes it panic, raise SIGBUS, loop for ever or overwrite live
// data, and its own checker dies beyond recover. So the file is walked here first, with plain reads
// and every bound checked. The walk also tells where each value lies, which lets a reader do without
// bbolt's lock and memory map, and which pages are unused, which erasure needs.
const (
	pageSize    = 4096
	pageHead    = 16 // id, kind, count, overflow
	elementSize = 16
	bucketHead  = 16 // root page, sequence
	metaSize    = 64
	maxKeySize  = 64
	maxDepth    = 16

	boltMagic   = 0xED0CDAED
	boltVersion = 2

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
)

// span is a run of bytes in the file.
type span struct{ offset, size int64 }

// meta is one of bbolt's two commit records.
type meta struct {
	valid                         bool
	root, freelist, pages, commit uint64
}

func readMetas(file *os.File) (metas [2]meta, err error) {
	for i := range metas {
		var raw [metaSize]byte
		if _, err := file.ReadAt(raw[:], int64(i*pageSize+pageHead)); err != nil && !errors.Is(err, io.EOF) {
			return metas, err
		}
		sum := fnv.New64a()
		_, _ = sum.Write(raw[:56])
		if le.Uint32(raw[0:]) == boltMagic && le.Uint32(raw[4:]) == boltVersion && le.Uint32(raw[8:]) == pageSize && le.Uint64(raw[56:]) == sum.Sum64() {
			metas[i] = meta{true, le.Uint64(raw[16:]), le.Uint64(raw[32:]), le.Uint64(raw[40:]), le.Uint64(raw[48:])}
		}
	}
	return metas, nil
}

// layout is a file whose pages are sound.
type layout struct {
	file   *os.File
	metas  [2]meta
	size   int64
	values map[string]span
	// used marks the pages of the newest commit.
	used []bool
}

// walk checks the structure of the file's newest commit.
func walk(file *os.File) (*layout, error) {
	metas, err := readMetas(file)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	l := &layout{file: file, metas: metas, size: info.Size(), values: map[string]span{}}
	newest := metas[0]
	if !newest.valid || metas[1].valid && metas[1].commit > newest.commit {
		newest = metas[1]
	}
	switch {
	case l.size == 0:
		return nil, l.damaged("it is empty")
	case !newest.valid:
		return nil, failure(ErrDamaged, "check the path; if it is right, restore a backup with `facerec gallery import`",
			"%s is damaged, or not a gallery", file.Name())
	case newest.pages < 2 || newest.pages > uint64(l.size/pageSize):
		return nil, l.damaged("it is cut short at %d bytes", l.size)
	}
	l.used = make([]bool, newest.pages)
	l.used[0], l.used[1] = true, true

	var bucket span
	root := tree{layout: l, leafFlags: 1, visit: func(key []byte, value span) {
		if string(key) == bucketName {
			bucket = value
		}
	}}
	if err := root.page(newest.root, nil, 0); err != nil {
		return nil, err
	}
	if err := l.walkBucket(bucket); err != nil {
		return nil, err
	}
	return l, l.walkFreelist(newest.freelist)
}

func (l *layout) damaged(format string, args ...any) error {
	return damaged(l.file.Name(), format, args...)
}

// read fills buffer, which it grows if need be, with the bytes of s.
func (l *layout) read(buffer []byte, s span) ([]byte, error) {
	if s.size > maxValueSize {
		return nil, l.damaged("it claims a value of %d bytes", s.size)
	}
	if int64(cap(buffer)) < s.size {
		buffer = make([]byte, s.size)
	}
	_, err := l.file.ReadAt(buffer[:s.size], s.offset)
	if errors.Is(err, io.EOF) {
		err = l.damaged("it is cut short")
	}
	return buffer[:s.size], err
}

// claim marks a page and its overflow as used. It returns their extent and the page's first bytes.
func (l *layout) claim(id uint64) (span, []byte, error) {
	if id >= uint64(len(l.used)) {
		return span{}, nil, l.damaged("it refers to page %d, past its end", id)
	}
	offset := int64(id) * pageSize
	const ahead = 128 // enough for the head, elements and first key of a leaf of blocks
	head, err := l.read(nil, span{offset, ahead})
	if err != nil {
		return span{}, nil, err
	}
	end := id + 1 + uint64(le.Uint32(head[12:]))
	if le.Uint64(head) != id || end > uint64(len(l.used)) {
		return span{}, nil, l.damaged("page %d has a broken head", id)
	}
	for page := id; page < end; page++ {
		if l.used[page] {
			return span{}, nil, l.damaged("page %d is used twice", page)
		}
		l.used[page] = true
	}
	return span{offset, int64(end-id) * pageSize}, head, nil
}

func (l *layout) walkBucket(bucket span) error {
	if bucket.size < bucketHead {
		return l.damaged("it holds no gallery")
	}
	head, err := l.read(nil, span{bucket.offset, min(bucket.size, bucketHead+pageHead)})
	if err != nil {
		return err
	}
	values := tree{layout: l, visit: func(key []byte, value span) { l.values[string(key)] = value }}
	if root := le.Uint64(head); root != 0 {
		return values.page(root, nil, 0)
	}
	// A small bucket's only page lies inside its value.
	if len(head) < bucketHead+pageHead || le.Uint64(head[bucketHead:]) != 0 || le.Uint16(head[bucketHead+8:]) != leafPage {
		return l.damaged("its bucket is broken")
	}
	return values.node(span{bucket.offset + bucketHead, bucket.size - bucketHead}, head[bucketHead:], nil, 0)
}

// walkFreelist checks that the list names exactly the pages that are not used.
func (l *layout) walkFreelist(id uint64) error {
	extent, head, err := l.claim(id)
	if err != nil {
		return err
	}
	list, err := l.read(nil, span{extent.offset + pageHead, extent.size - pageHead})
	if err != nil {
		return err
	}
	count := uint64(le.Uint16(head[10:]))
	if count == 0xFFFF {
		count, list = le.Uint64(list), list[8:]
	}
	sound := le.Uint16(head[8:]) == freelistPage
	for page, used := range l.used {
		if used {
			continue
		}
		if sound = sound && count > 0 && len(list) > 0 && le.Uint64(list) == uint64(page); !sound {
			break
		}
		count, list = count-1, list[8:]
	}
	if !sound || count != 0 {
		return l.damaged("its list of free pages is wrong")
	}
	return nil
}

// tree walks one B+tree in the order of its keys.
type tree struct {
	*layout
	// leafFlags is 1 where the values are buckets, and 0 where they are plain.
	leafFlags uint32
	visit     func(key []byte, value span)
	lastKey   []byte
}

func (t *tree) page(id uint64, firstKey []byte, depth int) error {
	extent, head, err := t.claim(id)
	if err != nil {
		return err
	}
	return t.node(extent, head, firstKey, depth)
}

// node checks a branch or a leaf, whose parent says that it starts with firstKey.
func (t *tree) node(extent span, head, firstKey []byte, depth int) error {
	broken := func() error { return t.damaged("page %d is broken", extent.offset/pageSize) }
	kind, count := le.Uint16(head[8:]), int64(le.Uint16(head[10:]))
	if kind != branchPage && kind != leafPage || count == 0 || pageHead+count*elementSize > extent.size || depth > maxDepth {
		return broken()
	}
	if kind == branchPage { // Its keys lie together, where a leaf's lie between large values.
		var err error
		if head, err = t.read(nil, span{extent.offset, pageSize}); err != nil {
			return err
		}
	}
	part := func(start, size int64) ([]byte, error) {
		if start+size <= int64(len(head)) {
			return head[start:][:size], nil
		}
		return t.read(nil, span{extent.offset + start, size})
	}
	elements, err := part(pageHead, count*elementSize)
	if err != nil {
		return err
	}
	for i := range count {
		element := elements[i*elementSize:]
		var valueSize int64
		if kind == leafPage {
			if le.Uint32(element) != t.leafFlags {
				return broken()
			}
			element, valueSize = element[4:], int64(le.Uint32(element[12:]))
		}
		start, keySize := pageHead+i*elementSize+int64(le.Uint32(element)), int64(le.Uint32(element[4:]))
		if keySize == 0 || keySize > maxKeySize || start+keySize+valueSize > extent.size {
			return broken()
		}
		key, err := part(start, keySize)
		if err != nil {
			return err
		}
		if bytes.Compare(key, t.lastKey) <= 0 || i == 0 && firstKey != nil && !bytes.Equal(key, firstKey) {
			return broken()
		}
		if kind == leafPage {
			t.lastKey = key
			t.visit(key, span{extent.offset + start + keySize, valueSize})
		} else if err := t.page(le.Uint64(element[8:]), key, depth+1); err != nil {
			return err
		}
	}
	return nil
}
