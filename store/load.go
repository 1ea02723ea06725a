package store

import (
	"bytes"
	"crypto/cipher"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"facerec/internal/hint"
)

// load brings the entries in step with the file, which is nil where there is none. It reads only the
// blocks that differ from those it holds. The caller holds g.mu, and says whether it is the writer.
func (g *Gallery) load(file *os.File, writing bool) (*layout, error) {
	before := g.seen
	g.seen = nil
	if file == nil {
		g.rebind(header{model: g.options.Model})
		g.seen = &stamp{}
		return nil, nil
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	l, err := walk(file)
	if err != nil {
		return nil, err
	}
	current := &stamp{info, l.metas}
	if before != nil && before.metas == current.metas && !before.equal(current) && (writing || !writerIsActive(file)) {
		// The file changed without a commit, so what was read before may no longer be there.
		clear(g.manifest.blocks)
	}
	wanted, err := g.readManifest(l)
	if err != nil {
		return nil, err
	}
	g.manifest.clock = wanted.clock
	g.resize(len(wanted.blocks))
	var stale []int
	for number, t := range wanted.blocks {
		if _, found := l.values[blockKey(number, t)]; !found {
			return nil, l.damaged("block %d is missing", number)
		}
		if g.manifest.blocks[number] != t {
			stale = append(stale, number)
		}
	}
	if err := g.loadBlocks(l, stale, wanted.blocks); err != nil {
		return nil, err
	}
	g.seen = current
	return l, nil
}

// loadBlocks decrypts on every core, which matters most where the processor has no AES instructions.
func (g *Gallery) loadBlocks(l *layout, numbers []int, tags []tag) error {
	var workers errgroup.Group
	var adopting sync.Mutex
	threads, blocks, perBlock := min(runtime.GOMAXPROCS(0), len(numbers), 8), g.opener(), g.perBlock()
	for thread := range threads {
		workers.Go(func() (err error) {
			var sealed []byte
			people, keys := make([]Person, perBlock), make([]string, perBlock)
			for i := thread; i < len(numbers); i += threads {
				number, t := numbers[i], tags[numbers[i]]
				if sealed, err = l.read(sealed, l.values[blockKey(number, t)]); err != nil {
					return err
				}
				clear(keys)
				err = blocks.open(sealed, number, t, func(place int, p *Person) {
					people[place], keys[place] = Person{Entry: p.Entry, Template: append(people[place].Template[:0], p.Template...)}, NameKey(p.Name)
				})
				if err != nil {
					return err
				}
				adopting.Lock()
				g.vacateBlock(number)
				for place, key := range keys {
					if key != "" {
						g.occupy(number*perBlock+place, key, &people[place])
					}
				}
				g.manifest.blocks[number] = t
				adopting.Unlock()
			}
			return nil
		})
	}
	return workers.Wait()
}

// readManifest checks the file's model and key on the way.
func (g *Gallery) readManifest(l *layout) (manifest, error) {
	h, err := l.header()
	if err != nil {
		return manifest{}, err
	}
	if h != g.header || g.aead == nil {
		if wanted := g.options.Model; wanted != (Model{}) && wanted != h.model {
			return manifest{}, otherModel(g.path, h.model, wanted)
		}
		aead, err := g.unlock(h)
		if err != nil {
			return manifest{}, err
		}
		g.rebind(h)
		g.aead = aead
	}
	sealed, err := l.read(nil, l.values[manifestKey])
	if err != nil {
		return manifest{}, err
	}
	plain, err := g.aead.Open(sealed[:0], nil, sealed, h.encode())
	m, ok := decodeManifest(plain)
	if err != nil || !ok || len(m.blocks) > MaxPeople/g.perBlock()+1 {
		return manifest{}, l.damaged("its list of blocks fails authentication")
	}
	return m, nil
}

// opener decrypts one gallery's blocks. Unlike the Gallery, it can be used without the mutex.
type opener struct {
	path string
	aead cipher.AEAD
	dim  int
}

func (g *Gallery) opener() opener { return opener{g.path, g.aead, g.header.model.Dim} }

// open decrypts a block in place, and visits its people.
func (o opener) open(sealed []byte, number int, t tag, visit func(place int, p *Person)) error {
	if bytes.HasSuffix(sealed, t[:]) {
		plain, err := o.aead.Open(sealed[:0], nil, sealed, blockLabel(number))
		if err == nil && decodeBlock(plain, o.dim, visit) {
			return nil
		}
	}
	return damaged(o.path, "block %d fails authentication", number)
}

func (g *Gallery) perBlock() int { return peoplePerBlock(max(g.header.model.Dim, 1)) }

// rebind forgets everybody, because the file is now another gallery, or none.
func (g *Gallery) rebind(h header) {
	g.resize(0)
	g.header, g.aead, g.manifest = h, nil, manifest{}
}

// resize makes room for the entries of so many blocks, and forgets those past them.
func (g *Gallery) resize(blocks int) {
	for number := blocks; number < len(g.manifest.blocks); number++ {
		g.vacateBlock(number)
	}
	g.manifest.blocks = resized(g.manifest.blocks, blocks)
	g.entries = resized(g.entries, blocks*g.perBlock())
	g.names.keys = resized(g.names.keys, len(g.entries))
}

// resized relies on the elements past the length of s being zero.
func resized[T any](s []T, n int) []T { return slices.Grow(s, max(n-len(s), 0))[:n] }

func (g *Gallery) vacateBlock(number int) {
	g.manifest.blocks[number] = tag{}
	for slot, end := number*g.perBlock(), (number+1)*g.perBlock(); slot < end; slot++ {
		g.vacate(slot)
	}
}

// vacate forgets whoever is in a slot.
func (g *Gallery) vacate(slot int) {
	if g.entries[slot].Name == "" {
		return
	}
	g.names.remove(slot)
	g.entries[slot] = Entry{}
	g.options.Observe(slot, nil)
}

// occupy puts a person, whose name has the given key, into a vacant slot.
func (g *Gallery) occupy(slot int, key string, p *Person) {
	g.entries[slot] = p.Entry
	g.names.add(slot, key)
	g.options.Observe(slot, p.Template)
}

func newerFormat(file string, version int64) error {
	return hint.Errorf("upgrade facerec", "%s has format version %d, but this program reads version %d", file, version, formatVersion)
}
