package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// ErrTooLarge says that a file is longer than its reader allows.
var ErrTooLarge = errors.New("too large")

// PastEnd is a store's error for a read that passes the end of a file.
func PastEnd(length int, offset int64) error {
	return fmt.Errorf("the file ends before the %d bytes at offset %d do: %w", length, offset, io.ErrUnexpectedEOF)
}

// Unmet is a store's error for a commit whose condition does not hold.
func Unmet(name string, when Condition) error {
	if when.Version != "" {
		return &fs.PathError{Op: "replace", Path: name, Err: ErrChanged}
	}
	return &fs.PathError{Op: "create", Path: name, Err: fs.ErrExist}
}

// MayBeMissing reports whether an error leaves a name free to try to create.
func MayBeMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrHidden) }

// ReadFile reads a whole file, or fails with [ErrTooLarge] if it is longer than limit.
func ReadFile(ctx context.Context, s Store, name string, limit int64) ([]byte, error) {
	data, _, err := ReadVersion(ctx, s, name, limit)
	return data, err
}

// ReadVersion is [ReadFile] that also gives the version that it read, for a [Condition].
func ReadVersion(ctx context.Context, s Store, name string, limit int64) (data []byte, version string, err error) {
	r, err := s.Open(ctx, name)
	if err != nil {
		return nil, "", err
	}
	defer r.Close()
	if r.Size() > limit {
		return nil, "", fmt.Errorf("%s is %w: %d bytes, where the limit is %d", name, ErrTooLarge, r.Size(), limit)
	}
	data = make([]byte, r.Size())
	if err := r.ReadAt(ctx, data, 0); err != nil {
		return nil, "", err
	}
	return data, r.Version(), nil
}

// WriteFile makes a file, whole and durably, if the condition holds.
func WriteFile(ctx context.Context, s Store, name string, data []byte, when Condition) error {
	w, err := s.Create(ctx, name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := w.WriteAt(ctx, data, 0); err != nil {
		return err
	}
	return w.Commit(ctx, when)
}
