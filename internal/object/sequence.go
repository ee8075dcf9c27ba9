package object

import (
	"errors"
	"iter"
)

var errStopped = errors.New("the caller stopped the loop")

// Sequence makes an iterator of a function that gives values until it is told an
// error. The loop's body runs outside it, so that the body's panics stay its own.
func Sequence[T any](produce func(yield func(T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var err error
		next, stop := iter.Pull(func(give func(T) bool) {
			err = produce(func(value T) error {
				if !give(value) {
					return errStopped
				}
				return nil
			})
		})
		defer stop()
		value, ok := next()
		for ; ok; value, ok = next() {
			if !yield(value, nil) {
				return
			}
		}
		if err != nil {
			yield(value, err)
		}
	}
}
