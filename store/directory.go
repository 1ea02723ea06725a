package store

import (
	"slices"
	"sync"
)

// directory holds the entries, and finds them by the keys of their names. Most commands look up one
// name or none, so the keys are made at the first lookup, and a map of them only once lookups are many.
// Lookups may overlap each other, but no change.
type directory struct {
	// entries are indexed by slot: a block's number times its capacity, plus the place in it.
	entries []packedEntry
	count   int

	mu sync.Mutex
	// keys is nil, or as long as entries.
	keys  []string
	scans int
	slots map[string]int32
}

// maxScans cost about as much as building the map.
const maxScans = 32

func (d *directory) taken(slot int) bool { return d.entries[slot] != "" }

// nameKeys returns a key for each slot, which is "" where it is vacant.
func (d *directory) nameKeys() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.keys == nil {
		d.keys = make([]string, len(d.entries))
		for slot, entry := range d.entries {
			if entry != "" {
				d.keys[slot] = NameKey(entry.name())
			}
		}
	}
	return d.keys
}

func (d *directory) find(key string) (slot int, ok bool) {
	if key == "" {
		return 0, false
	}
	keys := d.nameKeys()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.slots == nil {
		if d.scans++; d.scans <= maxScans {
			slot = slices.Index(keys, key)
			return max(slot, 0), slot >= 0
		}
		d.slots = make(map[string]int32, d.count)
		for slot, key := range keys {
			if key != "" {
				d.slots[key] = int32(slot)
			}
		}
	}
	found, ok := d.slots[key]
	return int(found), ok
}

// resize sets the number of slots. Those that it drops must be vacant.
func (d *directory) resize(slots int) {
	if d.entries = resized(d.entries, slots); d.keys != nil {
		d.keys = resized(d.keys, slots)
	}
}

// add takes a vacant slot.
func (d *directory) add(slot int, entry packedEntry) {
	d.entries[slot] = entry
	d.count++
	if d.keys != nil {
		d.keys[slot] = NameKey(entry.name())
	}
	if d.slots != nil {
		d.slots[d.keys[slot]] = int32(slot)
	}
}

// remove vacates a slot that is taken.
func (d *directory) remove(slot int) {
	d.entries[slot] = ""
	d.count--
	if d.keys == nil {
		return
	}
	// During a load, the name may have moved to a block that was read before this one.
	if key := d.keys[slot]; d.slots[key] == int32(slot) {
		delete(d.slots, key)
	}
	d.keys[slot] = ""
}
