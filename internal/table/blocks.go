package table

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ndslab/ndslab/internal/exec"
)

// body is the text from the header on, or from the first row if there is none.
func (f *csvFile) body() (*bufio.Reader, error) {
	in, err := f.text()
	for skipped := 0; err == nil && skipped < f.start-1; {
		if _, err = in.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull) {
			err = nil
		} else {
			skipped++
		}
	}
	return in, err
}

// records is at the first row of cells of some text, which starts after some lines of the file.
func (f *csvFile) records(text io.Reader, skipped int) (*records, error) {
	r := newRecords(f.ctx, text, f.CSV.Separator, skipped)
	if f.headerFollows(skipped) {
		return r, r.next()
	}
	return r, nil
}

func (f *csvFile) headerFollows(skipped int) bool { return f.header && skipped == f.start-1 }

// blockRecords is records for a block of whole rows.
func (f *csvFile) blockRecords(block []byte, skipped int) (*records, error) {
	if !f.headerFollows(skipped) {
		if r := bareRecords(block, f.CSV.Separator, skipped); r != nil {
			return r, nil
		}
	}
	return f.records(bytes.NewReader(block), skipped)
}

// eachBlock cuts the rows into blocks, which work takes on all cores. What it returns is called in the file's order.
func (f *csvFile) eachBlock(work func(*records) (finish func() error)) error {
	in, err := f.body()
	if err != nil {
		return err
	}
	j := exec.NewJob(exec.Config{Memory: f.Memory, Workers: f.Workers})
	// The blocks under way, and the cells that come of them, take about an eighth of the budget.
	size := int(min(max(f.Memory/int64(40*j.Ahead()), 1<<10), 1<<20))
	return j.InOrder(f.ctx, j.Budget, func(_ context.Context, o *exec.Ordered) error {
		var rest []byte
		for lines := f.start - 1; ; {
			block, more, stop := nextBlock(in, rest, size)
			skipped := lines
			rest, lines = more, lines+bytes.Count(block, []byte("\n"))
			err := o.Add(0, func(context.Context) (func() error, error) {
				if len(block) == 0 {
					return func() error { return nil }, nil
				}
				r, err := f.blockRecords(block, skipped)
				if err != nil {
					return func() error { return err }, nil //nolint:nilerr // it is reported in its turn
				}
				return work(r), nil
			})
			if err != nil || stop == io.EOF { //nolint:errorlint // a wrapped one is a truncated file
				return err
			} else if stop == nil {
				continue
			}
			if err := o.Drain(); err != nil { // a fault in the rows so far says more
				return err
			}
			return stop
		}
	})
}

// nextBlock reads about size bytes that follow start, and cuts them after their last whole row.
// With io.EOF, the block is the last.
func nextBlock(in io.Reader, start []byte, size int) (block, rest []byte, err error) {
	for text := slices.Clip(start); ; size *= 2 {
		text = slices.Grow(text, size)
		for room := len(text) + size; len(text) < room && err == nil; {
			var n int
			n, err = in.Read(text[len(text):room])
			text = text[:len(text)+n]
		}
		switch end := lastRowEnd(text); {
		case err == io.EOF: //nolint:errorlint // a wrapped one is a truncated file
			return text, nil, err
		case end > 0 || err != nil:
			return text[:end], text[end:], err
		case len(text) > maxRecord+1<<20: // the records will find the line
			return text, nil, fmt.Errorf("a row is longer than %d MiB", maxRecord>>20)
		}
	}
}

// lastRowEnd is the offset after the last newline that lies outside quotes, or 0.
// A quote out of place misleads it, but the row that has that is then refused.
func lastRowEnd(text []byte) int {
	quotes := bytes.Count(text, []byte(`"`))
	for {
		at := bytes.LastIndexByte(text, '\n')
		quotes -= bytes.Count(text[at+1:], []byte(`"`))
		if at < 0 || quotes%2 == 0 {
			return at + 1
		}
		text = text[:at]
	}
}
