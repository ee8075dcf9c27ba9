// Package ranks keeps the processes of one job in step, so that an error on one
// reaches them all and none is left waiting.
package ranks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Communicator is ndslab.Communicator, which documents it.
type Communicator interface {
	Rank() int
	Size() int
	Exchange(ctx context.Context, send [][]byte) ([][]byte, error)
}

// A message is empty, or a byte and then its content. The byte is 0 before data,
// and before the text of an error it is 1 more than the error's place in kinds.
var kinds = []error{
	fs.ErrExist, fs.ErrNotExist, fs.ErrPermission, fs.ErrInvalid, errors.ErrUnsupported, context.Canceled, syscall.ENOSPC,
	format.ErrNoObject, format.ErrCorrupt, format.ErrKey, format.ErrLimit, exec.ErrMemory,
	nd.ErrIndex, nd.ErrConvert, storage.ErrLocked, storage.ErrChanged, errOther,
}

var errOther = errors.New("another rank failed")

// Step runs work, and sends each rank what work puts in its place in send. It
// returns what each sent to this one, or, on every rank alike, the error of the
// lowest that failed. Since every step is the same exchange, a rank that gives up
// can tell the others wherever they are.
func Step(ctx context.Context, c Communicator, work func(send [][]byte) error) ([][]byte, error) {
	send := make([][]byte, c.Size())
	err := context.Cause(ctx)
	if err == nil {
		err = exec.Guard(func() error { return work(send) })
	}
	var failure []byte
	if err != nil {
		kind := 0
		for kind < len(kinds)-1 && !errors.Is(err, kinds[kind]) {
			kind++
		}
		failure = append([]byte{byte(kind + 1)}, err.Error()...)
	}
	for to, data := range send {
		if send[to] = failure; err == nil && len(data) > 0 {
			send[to] = append([]byte{0}, data...)
		}
	}
	got, broken := c.Exchange(ctx, send)
	if broken != nil {
		return nil, &brokenError{broken}
	}
	for from, message := range got {
		if len(message) == 0 {
			continue
		}
		if got[from] = message[1:]; message[0] > 0 && from == c.Rank() {
			return nil, fmt.Errorf("rank %d: %w", from, err)
		} else if message[0] > 0 {
			return nil, format.Markf(kinds[min(int(message[0]), len(kinds))-1], "rank %d: %s", from, message[1:])
		}
	}
	return got, nil
}

// brokenError is a failure of the Communicator itself, after which no step can follow.
type brokenError struct{ Err error }

func (e *brokenError) Error() string { return fmt.Sprint("exchanging data between ranks: ", e.Err) }
func (e *brokenError) Unwrap() error { return e.Err }

// Settle is the last exchange of a job that has failed with err. It holds each
// rank until all have cleaned up.
func Settle(ctx context.Context, c Communicator, err error) {
	if broken := (*brokenError)(nil); !errors.As(err, &broken) {
		_, _ = c.Exchange(ctx, make([][]byte, c.Size())) // there is an error to return already
	}
}

// Refuse fails a job that this rank cannot even start, and the others have.
func Refuse(ctx context.Context, c Communicator, cause error) error {
	_, err := Step(ctx, c, func([][]byte) error { return cause })
	Settle(ctx, c, err)
	return err
}
