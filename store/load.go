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
	threads, perBlock := min(runtime.GOMAXPROCS(0), len(numbers), 8), g.perBlock()
	for thread := range threads {
		workers.Go(func() (err error) {
			var sealed []byte
			blocks := g.opener()
			template := make([]float32, blocks.dim)
			for i := thread; i < len(numbers); i += threads {
				number, t := numbers[i], tags[numbers[i]]
				if sealed, err = l.read(sealed, l.values[blockKey(number, t)]); err != nil {
					return err
				}
				records, err := blocks.open(sealed, number, t)
				if err != nil {
					return err
				}
				adopting.Lock()
				g.vacateBlock(number)
				for _, r := range records {
					readFloats(template, r.template)
					g.occupy(number*perBlock+r.place, r.entry, template)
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

// opener decrypts one gallery's blocks, on one goroutine. Unlike the Gallery, it can be used without the mutex.
type opener struct {
	path    string
	aead    cipher.AEAD
	dim     int
	plain   []byte
	decoder blockDecoder
}

func (g *Gallery) opener() *opener {
	return &opener{path: g.path, aead: g.aead, dim: g.header.model.Dim}
}

// open decrypts a block. Its records last until the next call.
func (o *opener) open(sealed []byte, number int, t tag) ([]record, error) {
	if bytes.HasSuffix(sealed, t[:]) {
		// In place, the cipher would first move the whole block over its nonce.
		o.plain = slices.Grow(o.plain[:0], len(sealed))
		plain, err := o.aead.Open(o.plain, nil, sealed, blockLabel(number))
		if records, ok := o.decoder.decode(plain, o.dim); err == nil && ok {
			return records, nil
		}
	}
	return nil, damaged(o.path, "block %d fails authentication", number)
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
	g.options.Reserve(blocks * g.perBlock())
	g.people.resize(blocks * g.perBlock())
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
	if g.people.taken(slot) {
		g.people.remove(slot)
		g.options.Observe(slot, nil)
	}
}

// occupy puts a person into a vacant slot.
func (g *Gallery) occupy(slot int, entry packedEntry, template []float32) {
	g.people.add(slot, entry)
	g.options.Observe(slot, template)
}

func newerFormat(file string, version int64) error {
	return hint.Errorf("upgrade facerec", "%s has format version %d, but this program reads version %d", file, version, formatVersion)
}
