package reduce

import "github.com/ndslab/ndslab/internal/moments"

// room is the memory in which a tally rearranges numbers. It serves one block after another.
type room[T moments.Real] struct {
	decoded []byte
	planes  [3][]T // of complex numbers
	column  block[T]
	counted []uint8 // 1 for each number of a patchy row that counts
	patched []T
}

func (t *tally[T]) scratch() *room[T] {
	if t.room == nil {
		t.room = new(room[T])
	}
	return t.room
}

func resize[E any](s []E, n int) []E {
	if cap(s) < n {
		return make([]E, n)
	}
	return s[:n]
}
