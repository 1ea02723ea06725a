package store

import (
	"slices"
	"sync"
)

// directory finds slots by the keys of names. Most commands look up one name or none, and a map of
// a large gallery costs more than decrypting it, so the map is built only once lookups are many.
// Lookups may overlap each other, but no change.
type directory struct {
	// keys are indexed by slot, and are "" where it is vacant.
	keys  []string
	count int

	mu    sync.Mutex
	scans int
	slots map[string]int32
}

// maxScans cost about as much as building the map.
const maxScans = 32

func (d *directory) find(key string) (slot int, ok bool) {
	if key == "" {
		return 0, false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.slots == nil {
		if d.scans++; d.scans <= maxScans {
			slot = slices.Index(d.keys, key)
			return max(slot, 0), slot >= 0
		}
		d.slots = make(map[string]int32, d.count)
		for slot, key := range d.keys {
			if key != "" {
				d.slots[key] = int32(slot)
			}
		}
	}
	found, ok := d.slots[key]
	return int(found), ok
}

// add takes a vacant slot.
func (d *directory) add(slot int, key string) {
	d.keys[slot] = key
	d.count++
	if d.slots != nil {
		d.slots[key] = int32(slot)
	}
}

// remove vacates a slot that is taken.
func (d *directory) remove(slot int) {
	// During a load, the name may have moved to a block that was read before this one.
	if key := d.keys[slot]; d.slots[key] == int32(slot) {
		delete(d.slots, key)
	}
	d.keys[slot] = ""
	d.count--
}
