package store

import (
	"errors"
	"time"

	"facerec/internal/hint"
)

// Tx is a change to a gallery. Its View includes what it has done so far. It is valid only during
// the call that received it.
type Tx struct {
	View
	out *writer
	// blocks is the manifest in the making: the blocks that the file holds, or has been sent early.
	blocks []tag
	// firstNew is the number of blocks that the gallery had at the start.
	firstNew int
	// changed holds the blocks that differ from the file.
	changed map[int][]*Person
	// lastRead spares a run of neighbours from decrypting their block once each.
	lastRead       []*Person
	lastReadNumber int
	// vacantFrom is a slot below which all are taken.
	vacantFrom int
	clock      time.Time
	modified   bool
	// failed keeps a caller who ignores a disk error from committing a part.
	failed error
}

// Get returns a copy of a person. For a name that nobody has, the error matches ErrNotFound.
func (tx *Tx) Get(name string) (Person, error) {
	slot, err := tx.Lookup(name)
	if err != nil {
		return Person{}, err
	}
	people, err := tx.block(slot / tx.gallery.perBlock())
	if err != nil {
		return Person{}, err
	}
	return *people[slot%len(people)].clone(), nil
}

// Put stores a person, in place of any of the same name. A name that differs from an enrolled one only
// by case gives ErrNameTaken. To add to that person, Get them, and Put what Get returned.
func (tx *Tx) Put(p Person) error {
	if !tx.Model().valid() {
		return hint.Errorf("set Options.Model", "%s is not bound to a model", tx.gallery.path)
	}
	if err := p.clean(tx.Model().Dim); err != nil {
		return err
	}
	return tx.put(p.clone())
}

// put takes over a person who is clean.
func (tx *Tx) put(p *Person) (err error) {
	slot, found := tx.Find(p.Name)
	if !found {
		if slot, err = tx.vacantSlot(); err != nil {
			return err
		}
	} else if enrolled := tx.Entry(slot).Name; enrolled != p.Name {
		return failure(ErrNameTaken, "use that spelling for the same person, or a clearly different name for another",
			"%q is too like %q, who is already enrolled", p.Name, enrolled)
	}
	return tx.set(slot, p)
}

// Remove erases a person. For a name that nobody has, the error matches ErrNotFound.
func (tx *Tx) Remove(name string) error {
	slot, err := tx.Lookup(name)
	if err != nil {
		return err
	}
	tx.vacantFrom = min(tx.vacantFrom, slot)
	return tx.set(slot, nil)
}

// Rename gives a person a name that nobody else has.
func (tx *Tx) Rename(from, to string) error {
	p, err := tx.Get(from)
	if err != nil {
		return err
	}
	if p.Name, err = CleanName(to); err != nil {
		return err
	}
	slot, _ := tx.Find(from)
	if other, taken := tx.Find(p.Name); taken && other != slot {
		return failure(ErrNameTaken, "choose another name, or remove that person first", "%q is already enrolled", tx.Entry(other).Name)
	}
	return tx.set(slot, &p)
}

// Amend changes a person's note or expiry.
func (tx *Tx) Amend(name string, details Details) error {
	p, err := tx.Get(name)
	if err != nil {
		return err
	}
	details.Apply(&p.Entry)
	return tx.Put(p)
}

// Prune erases everybody whose expiry has passed by the system's clock, and returns their names.
// A clock that is behind erases too few, never too many.
func (tx *Tx) Prune() (names []string, err error) {
	for _, entry := range tx.All() {
		if !entry.Expires.IsZero() && !tx.now.Before(entry.Expires) {
			if err := tx.Remove(entry.Name); err != nil {
				return nil, err
			}
			names = append(names, entry.Name)
		}
	}
	return names, nil
}

// TrustClock makes the system's time the gallery's latest. It undoes a write under a clock that was
// far ahead, after which the right time counts as behind.
func (tx *Tx) TrustClock() {
	tx.clock = tx.now
	tx.modified = tx.modified || tx.Exists()
}

func (tx *Tx) vacantSlot() (int, error) {
	g := tx.gallery
	if tx.Len() >= MaxPeople {
		return 0, hint.Errorf("remove people, or split them between galleries", "%s is full, at %d people", g.path, MaxPeople)
	}
	for tx.vacantFrom < len(g.people.entries) && g.people.taken(tx.vacantFrom) {
		tx.vacantFrom++
	}
	if tx.vacantFrom == len(g.people.entries) {
		if err := tx.sendEarly(); err != nil {
			return 0, err
		}
		g.seen = nil
		tx.changed[len(tx.blocks)] = make([]*Person, g.perBlock())
		tx.blocks = append(tx.blocks, tag{})
		g.resize(len(tx.blocks))
	}
	return tx.vacantFrom, nil
}

// earlyBatch is the number of new blocks that are held in memory.
const earlyBatch = 128

// sendEarly writes new blocks ahead of the manifest, so that a large import needs little memory.
// Until a manifest names them they are not part of the gallery.
func (tx *Tx) sendEarly() error {
	if added := len(tx.blocks) - tx.firstNew; added == 0 || added%earlyBatch != 0 {
		return nil
	}
	values, err := tx.seal(len(tx.blocks) - earlyBatch)
	if err == nil {
		err = tx.out.write(values, nil)
	}
	tx.failed = errors.Join(tx.failed, err)
	return err
}

// seal encrypts the changed blocks from a number on, and returns them by their keys.
func (tx *Tx) seal(from int) (map[string][]byte, error) {
	if err := tx.out.open(); err != nil {
		return nil, err
	}
	values := map[string][]byte{}
	var plain []byte
	for number, people := range tx.changed {
		if number >= from {
			plain = encodeBlock(plain[:0], people)
			sealed := tx.gallery.aead.Seal(nil, nil, plain, blockLabel(number))
			tx.blocks[number] = tag(sealed[len(sealed)-len(tag{}):])
			values[blockKey(number, tx.blocks[number])] = sealed
			delete(tx.changed, number)
		}
	}
	return values, nil
}

// block returns a block's people by place.
func (tx *Tx) block(number int) ([]*Person, error) {
	if people := tx.changed[number]; people != nil {
		return people, nil
	}
	if tx.lastRead != nil && tx.lastReadNumber == number {
		return tx.lastRead, nil
	}
	l, t := tx.out.layout, tx.blocks[number]
	people := make([]*Person, tx.gallery.perBlock())
	sealed, err := l.read(nil, l.values[blockKey(number, t)])
	var records []record
	if err == nil {
		records, err = tx.gallery.opener().open(sealed, number, t)
	}
	if err != nil {
		tx.failed = errors.Join(tx.failed, err)
		return nil, err
	}
	for _, r := range records {
		people[r.place] = r.person()
	}
	tx.lastRead, tx.lastReadNumber = people, number
	return people, nil
}

func (tx *Tx) set(slot int, p *Person) error {
	g := tx.gallery
	number, place := slot/g.perBlock(), slot%g.perBlock()
	people, err := tx.block(number)
	if err != nil {
		return err
	}
	if old := people[place]; old != nil && p != nil && old.sameAs(p) {
		return nil
	}
	if p != nil && p.Enrolled.IsZero() {
		p.Enrolled = fromSeconds(toSeconds(tx.now))
	}
	people[place], tx.changed[number], tx.modified = p, people, true
	// Should the change not be committed, the next load reads this block again.
	g.seen, g.manifest.blocks[number] = nil, tag{}
	if g.vacate(slot); p != nil {
		g.occupy(slot, packedEntry(appendEntry(nil, place, p)), p.Template)
	}
	return nil
}

func (tx *Tx) commit() error {
	if tx.failed != nil || !tx.modified {
		return tx.failed
	}
	g := tx.gallery
	values, err := tx.seal(0)
	if err != nil {
		return err
	}
	next := manifest{fromSeconds(toSeconds(tx.clock)), tx.blocks}
	values[headerKey] = g.header.encode()
	values[manifestKey] = g.aead.Seal(nil, nil, next.encode(), values[headerKey])
	if err := tx.out.commit(values, next.blocks); err != nil {
		return err
	}
	g.manifest = next
	return nil
}
