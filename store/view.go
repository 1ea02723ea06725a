package store

import (
	"iter"
	"slices"
	"strings"
	"time"
)

// View is a gallery's entries at one instant. It is valid only during the call that received it.
//
// A slot is a small number that stays with a person until they are removed, and may then be reused.
type View struct {
	gallery *Gallery
	now     time.Time
}

func (g *Gallery) view() *View { return &View{g, g.options.Now()} }

// Exists reports whether the gallery's file has been created.
func (v *View) Exists() bool { return v.gallery.aead != nil }

// Model returns the embedding that the gallery is bound to.
func (v *View) Model() Model { return v.gallery.header.model }

// Len counts the people, expired ones included.
func (v *View) Len() int { return v.gallery.people.count }

// Find returns the slot of the person whose name has the same NameKey.
func (v *View) Find(name string) (slot int, ok bool) { return v.gallery.people.find(NameKey(name)) }

// Lookup is Find with an error, which matches ErrNotFound, for a name that nobody has.
func (v *View) Lookup(name string) (slot int, err error) {
	slot, ok := v.Find(name)
	if !ok {
		return 0, notFound(name)
	}
	return slot, nil
}

// Entry returns the entry in a slot.
func (v *View) Entry(slot int) Entry { return v.gallery.people.entries[slot].unpack() }

// All yields every person's slot and entry, in the order of the slots.
func (v *View) All() iter.Seq2[int, Entry] {
	return func(yield func(int, Entry) bool) {
		for slot, entry := range v.gallery.people.entries {
			if entry != "" && !yield(slot, entry.unpack()) {
				return
			}
		}
	}
}

// Listed is an entry, and whether it had expired when it was listed.
type Listed struct {
	Entry
	Expired bool `json:"expired"`
}

// List returns everybody, in the order of their names' keys.
func (v *View) List() []Listed {
	keys, slots := v.gallery.people.nameKeys(), make([]int, 0, v.Len())
	for slot := range v.All() {
		slots = append(slots, slot)
	}
	slices.SortFunc(slots, func(a, b int) int { return strings.Compare(keys[a], keys[b]) })
	people := make([]Listed, len(slots))
	for i, slot := range slots {
		people[i] = Listed{v.Entry(slot), v.Expired(slot)}
	}
	return people
}

// Now returns the system's time at the start of the view.
func (v *View) Now() time.Time { return v.now }

// LastWritten returns the latest time at which the gallery was changed.
func (v *View) LastWritten() time.Time { return v.gallery.manifest.clock }

const (
	// clockSlack allows for a clock that is stepped back to correct its drift.
	clockSlack = 5 * time.Minute
	// earliestYear precedes every gallery.
	earliestYear = 2025
)

// ClockIsBehind reports whether the system's clock is provably in the past, as a Raspberry Pi's is
// when it boots without a network.
func (v *View) ClockIsBehind() bool {
	return v.now.Year() < earliestYear || v.now.Add(clockSlack).Before(v.LastWritten())
}

// Expired reports whether the person in a slot must not be recognised. While the clock is behind, the
// true time is unknown, so that holds for everybody who has an expiry.
func (v *View) Expired(slot int) bool {
	expires := v.Entry(slot).Expires
	return !expires.IsZero() && (!v.now.Before(expires) || !v.LastWritten().Before(expires) || v.ClockIsBehind())
}
