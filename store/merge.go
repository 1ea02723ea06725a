package store

// merger adds an export's people to a gallery.
type merger struct {
	tx       *Tx
	conflict Conflict
	counts   *Imported
	// seen has the slots of the export's people so far.
	seen map[int]bool
	// byFirstPhoto has the slots of those who were enrolled before. It is filled for the first new name.
	byFirstPhoto map[Fingerprint]int
}

func (m *merger) merge(p *Person) (err error) {
	slot, enrolled := m.tx.Find(p.Name)
	if !enrolled {
		if slot, enrolled, err = m.renamed(p); err != nil {
			return err
		}
	}
	if !enrolled {
		m.counts.Added++
		return m.tx.put(p)
	}
	old, err := m.tx.Get(m.tx.Entry(slot).Name)
	const advice = "pass --replace to take the export's version, or --keep for the gallery's"
	switch {
	case err != nil:
		return err
	case m.conflict == Keep || old.sameAs(p):
		m.counts.Kept++
		return nil
	case m.conflict == Replace:
		m.counts.Replaced++
		return m.tx.set(slot, p)
	case NameKey(old.Name) != NameKey(p.Name):
		return failure(ErrNameTaken, advice, "the export's %q is already enrolled as %q", p.Name, old.Name)
	}
	return failure(ErrNameTaken, advice, "%q is already enrolled, and differs from the export", old.Name)
}

// renamed finds p under another name. Enrolled twice, they would be too close to call, and would
// outlast the removal of either name.
func (m *merger) renamed(p *Person) (slot int, found bool, err error) {
	if len(p.Fingerprints) == 0 {
		return 0, false, nil
	}
	if m.byFirstPhoto == nil {
		if err := m.indexFirstPhotos(); err != nil {
			return 0, false, err
		}
	}
	if slot, found = m.byFirstPhoto[p.Fingerprints[0]]; !found || m.seen[slot] {
		return 0, false, nil
	}
	old, err := m.tx.Get(m.tx.Entry(slot).Name)
	// One photo can show two people. Templates that began with the same face stay far closer than theirs.
	const sameFace = 0.7
	var cosine float32
	for i, v := range old.Template {
		cosine += v * p.Template[i]
	}
	return slot, cosine >= sameFace, err
}

func (m *merger) indexFirstPhotos() error {
	m.byFirstPhoto = map[Fingerprint]int{}
	for number := range m.tx.firstNew {
		people, err := m.tx.block(number)
		if err != nil {
			return err
		}
		for place, p := range people {
			if p != nil && len(p.Fingerprints) > 0 {
				m.byFirstPhoto[p.Fingerprints[0]] = number*len(people) + place
			}
		}
	}
	return nil
}
