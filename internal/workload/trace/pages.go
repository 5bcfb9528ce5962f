package trace

const pageItems = 256

// A pagedList grows by pages. Doubling one array would hold every item twice for a moment.
type pagedList[T any] struct {
	pages []*[pageItems]T
	len   int
}

func (l *pagedList[T]) at(i int) *T { return &l.pages[i/pageItems][i%pageItems] }

func (l *pagedList[T]) add(item T) {
	if l.len/pageItems == len(l.pages) {
		l.pages = append(l.pages, new([pageItems]T))
	}
	*l.at(l.len) = item
	l.len++
}

// truncate keeps the first n items, and lets go of the pages after them.
func (l *pagedList[T]) truncate(n int) {
	used := (n + pageItems - 1) / pageItems
	clear(l.pages[used:])
	l.pages, l.len = l.pages[:used], n
}

// A column has a value at every index, zero unless it was set. Pages that never held anything else take no memory.
type column[T comparable] []*[pageItems]T

func (c *column[T]) get(i int) (value T) {
	if page := i / pageItems; page < len(*c) && (*c)[page] != nil {
		return (*c)[page][i%pageItems]
	}
	return value
}

func (c *column[T]) set(i int, value T) {
	if c.get(i) == value {
		return
	}
	page := i / pageItems
	for len(*c) <= page {
		*c = append(*c, nil)
	}
	if (*c)[page] == nil {
		(*c)[page] = new([pageItems]T)
	}
	(*c)[page][i%pageItems] = value
}

// truncate sets the values from n on to zero, and lets go of their pages.
func (c *column[T]) truncate(n int) {
	var zero T
	for ; n%pageItems != 0; n++ {
		c.set(n, zero)
	}
	if used := n / pageItems; used < len(*c) {
		clear((*c)[used:])
		*c = (*c)[:used]
	}
}
