package svm

import "facerec/internal/kernel"

// rowCache holds rows of a square matrix in bounded memory. When it is full, the clock algorithm picks
// a row to drop. Its memory is reused from one matrix to the next.
type rowCache struct {
	values []float32
	width  int
	slotOf []int32 // for each row, its slot or -1
	slots  []slot
	hand   int
	// pinned is the row that was last read, which the solver may still hold.
	pinned int
}

type slot struct {
	row  int32
	used bool
}

// reset empties the cache, for a matrix of n rows and a budget of so many values.
func (c *rowCache) reset(n, budget int) {
	count := min(n, max(budget/n, 2*wholeRows))
	if size := count * n; cap(c.values) < size { // with room for the next matrix, which is often a little larger
		c.values = make([]float32, max(size, min(budget, size+size/4)))
	}
	c.values = c.values[:count*n]
	kernel.Sized(&c.slotOf, n)
	kernel.Sized(&c.slots, count)
	for i := range c.slotOf {
		c.slotOf[i] = -1
	}
	for i := range c.slots {
		c.slots[i] = slot{row: -1}
	}
	c.width, c.hand, c.pinned = n, 0, -1
}

func (c *rowCache) has(row int) bool { return c.slotOf[row] >= 0 }

// get returns a row that the cache has. It stays valid until the get after the next.
func (c *rowCache) get(row int) []float32 {
	at := int(c.slotOf[row])
	c.slots[at].used, c.pinned = true, row
	return c.values[at*c.width:][:c.width]
}

// add returns the memory for a new row. The hand must pass a row twice to drop it, so a run of up to
// wholeRows additions drops none of its own.
func (c *rowCache) add(row int) []float32 {
	for {
		at := c.hand
		c.hand = (at + 1) % len(c.slots)
		s := &c.slots[at]
		if s.used || s.row >= 0 && int(s.row) == c.pinned {
			s.used = false
			continue
		}
		if s.row >= 0 {
			c.slotOf[s.row] = -1
		}
		*s, c.slotOf[row] = slot{int32(row), true}, int32(at)
		return c.values[at*c.width:][:c.width]
	}
}
