package exec

import "sync"

// Turns hands on, in order, items that workers finish in any order. The zero
// value is ready for item 0.
type Turns[T any] struct {
	mu      sync.Mutex
	next    int
	waiting map[int]T
}

// Done gives item i. It calls use, one call at a time, for each item whose turn
// has now come.
func (o *Turns[T]) Done(i int, item T, use func(T) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting == nil {
		o.waiting = map[int]T{}
	}
	o.waiting[i] = item
	for {
		item, ok := o.waiting[o.next]
		if !ok {
			return nil
		}
		delete(o.waiting, o.next)
		if err := use(item); err != nil {
			return err
		}
		o.next++
	}
}
