package hdf5

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
)

// Version implements format.Object. It covers the other files that cells lie in.
func (d *dataset) Version(ctx context.Context) (string, error) {
	if _, external := d.bytes.(*externalFiles); !external && d.virtual == nil {
		return d.object.Version(ctx)
	}
	hash := sha256.New()
	err := d.writeVersions(ctx, hash, map[string]bool{})
	return hex.EncodeToString(hash.Sum(nil)), err
}

// writeVersions leaves out missing files, whose arrival then changes the version too.
func (d *dataset) writeVersions(ctx context.Context, w io.Writer, seen map[string]bool) error {
	if seen[d.ID()] {
		return nil
	}
	seen[d.ID()] = true
	fmt.Fprintf(w, "%q %q\n", d.ID(), d.file.reader.Version())
	if x, ok := d.bytes.(*externalFiles); ok {
		for _, name := range x.names() {
			if r, err := d.file.rawFile(ctx, name); err == nil {
				fmt.Fprintf(w, "%q %q\n", name, r.Version())
			} else if !isMissing(err) {
				return fmt.Errorf("external file %q: %w", name, err)
			}
		}
	}
	for i := 0; d.virtual != nil && i < len(d.virtual.mappings); i++ {
		source, err := d.virtual.source(ctx, &d.virtual.mappings[i])
		if err == nil {
			err = source.writeVersions(ctx, w, seen)
		}
		if err != nil && !isMissing(err) {
			return err
		}
	}
	return nil
}
