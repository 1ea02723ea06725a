package preprocess

import (
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

type fileWindow [4 * readBytes]byte

var windows = sync.Pool{New: func() any { return new(fileWindow) }}

// fileStream is a stream that borrows its memory, as a folder makes one for each file.
type fileStream struct {
	Stream
	memory *fileWindow
}

func newFileStream(file *os.File) *fileStream {
	memory := windows.Get().(*fileWindow)
	s := &fileStream{Stream{w: window{r: file, memory: memory[:]}}, memory}
	if info, err := file.Stat(); err == nil {
		s.w.size = info.Size()
	}
	return s
}

func (s *fileStream) recycle() { windows.Put(s.memory) }

func (s *fileStream) errNoPicture() error {
	if s.w.size == 0 {
		return errEmpty()
	}
	if s.video.w > 0 {
		return y4mFile.unreadable(errors.New("it has no frames"))
	}
	return unknown.refusal()
}

// Still is the index that ReadFile gives the picture of a file that is no sequence.
const Still = -1

// ReadFile yields the frames of a Y4M or MJPEG file, or of pictures back to back, numbered from zero.
// Any other file gives one result, numbered [Still]: a motion photo's video, a gain map and a stereo pair's
// second view are no further pictures. Every failure comes out of a result's Decode.
func ReadFile(path string) iter.Seq2[int, Encoded] {
	return func(yield func(int, Encoded) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(Still, Encoded{err: withoutPath(err)})
			return
		}
		defer file.Close()
		s := newFileStream(file)
		defer s.recycle()
		ahead, sequence := s.lookAhead()
		if !sequence {
			yield(Still, ahead[0])
			return
		}
		for i := 0; ; i++ {
			var e Encoded
			ok := i < len(ahead)
			if ok {
				e = ahead[i]
			} else {
				e, ok = s.result()
			}
			if !ok || !yield(i, e) {
				return
			}
		}
	}
}

// result is Next with a final error as one last result.
func (s *fileStream) result() (Encoded, bool) {
	e, err := s.Next()
	if err == nil || errors.Is(err, io.EOF) {
		return e, err == nil
	}
	s.fatal = io.EOF
	return Encoded{err: withoutPath(err)}, true
}

// lookAhead reads as many results as it takes to tell a sequence from a still, and at least one.
func (s *fileStream) lookAhead() (ahead []Encoded, sequence bool) {
	first, ok := s.result()
	ahead = append(ahead, first)
	switch {
	case !ok:
		ahead[0].err = s.errNoPicture()
		return ahead, false
	case s.video.w > 0 || s.multipart && !first.isJunk:
		return ahead, true
	case len(s.extras) > 0 || first.stray != unknown || s.photo && first.err != nil:
		return ahead, false
	}
	for range 2 {
		e, ok := s.result()
		if !ok || s.trailed {
			break
		}
		if ahead = append(ahead, e); !e.isJunk {
			return ahead, true
		}
	}
	return ahead, false
}

// Walk yields the path of each picture under root, in name order, or of a file or folder with the error that
// kept it from being read. A picture is told by content, but a file that is named like one is yielded
// whatever it holds, so that damage is reported. Hidden files and system folders are skipped.
// Symbolic links are followed, except to a folder that holds the link or has been walked.
// A root that is no folder is yielded as it is.
func Walk(root string) iter.Seq2[string, error] { return WalkFor(root, NamedLikePicture, holdsPicture) }

// WalkFor is Walk for another kind of file, which is told by its name or else by its content.
func WalkFor(root string, named func(path string) bool, holds func(path string) (bool, error)) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			yield(root, withoutPath(err))
			return
		}
		w := walker{yield, named, holds, map[string]bool{}}
		w.folder(root, "", false)
	}
}

// IsJunk reports whether a file or folder has a name that systems and tools give their own data.
func IsJunk(name string) bool {
	return strings.HasPrefix(name, ".") || slices.ContainsFunc(systemNames, func(s string) bool { return strings.EqualFold(s, name) })
}

// NamedLikePicture reports whether a path ends in the extension of a picture format, readable or not.
func NamedLikePicture(path string) bool {
	return slices.Contains(pictureExtensions, strings.ToLower(filepath.Ext(path)))
}

var (
	systemNames       = []string{"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found", "Thumbs.db", "desktop.ini"}
	pictureExtensions = []string{".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".pgm", ".ppm", ".pbm", ".pnm", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif", ".jxl"}
)

type walker struct {
	yield  func(string, error) bool
	named  func(path string) bool
	holds  func(path string) (bool, error)
	walked map[string]bool // by real path
}

// folder walks one folder, and reports whether to go on.
func (w walker) folder(path, realParent string, isLink bool) bool {
	real, err := filepath.Abs(path)
	if err == nil {
		real, err = filepath.EvalSymlinks(real)
	}
	if err != nil {
		return w.yield(path, withoutPath(err))
	}
	const slash = string(filepath.Separator)
	if w.walked[real] || isLink && strings.HasPrefix(realParent+slash, strings.TrimSuffix(real, slash)+slash) {
		return true
	}
	w.walked[real] = true
	entries, err := os.ReadDir(path)
	if err != nil && !w.yield(path, withoutPath(err)) {
		return false
	}
	for _, entry := range entries {
		if !IsJunk(entry.Name()) && !w.entry(filepath.Join(path, entry.Name()), real, entry.Type()) {
			return false
		}
	}
	return true
}

func (w walker) entry(path, realParent string, mode os.FileMode) bool {
	named := w.named(path)
	isLink := mode&os.ModeSymlink != 0
	if isLink {
		target, err := os.Stat(path)
		if err != nil {
			return !named || w.yield(path, withoutPath(err))
		}
		mode = target.Mode()
	}
	switch {
	case mode.IsDir():
		return w.folder(path, realParent, isLink)
	case !mode.IsRegular(): // Opening a pipe would wait for ever.
		return true
	case named:
		return w.yield(path, nil)
	}
	wanted, err := w.holds(path)
	return !wanted && err == nil || w.yield(path, withoutPath(err))
}

func holdsPicture(path string) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, sniffBytes))
	f := sniff(head)
	return f != unknown && f != undecided && f != pdfFile && !f.video(), err
}
