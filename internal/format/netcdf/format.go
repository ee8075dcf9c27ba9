package netcdf

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/netcdf/classic"
)

// HDF5 is the format that netCDF-4 is stored in.
type HDF5 interface {
	format.Format
	// TrackOrder makes a new object keep the order of its members and attributes,
	// without which netCDF opens a file only to read it.
	TrackOrder(created format.Node)
	// StoredAttrs reads those of the named attributes that a stored object has.
	StoredAttrs(ctx context.Context, stored format.Node, names ...string) ([]format.Attr, error)
	// CString is an attribute of text in the form that a dimension scale needs.
	CString(name, text string) format.Attr
	// Entangle makes a change that is cut short count as not made at all.
	Entangle(change format.Tx)
}

// Plain is HDF5 in which a change to a file that bears netCDF's marks leaves it netCDF.
type Plain struct{ HDF5 }

// Extensions implements format.Format. It adds those of the conventions that need nothing more of a writer.
func (f Plain) Extensions() []string {
	return slices.Concat(f.HDF5.Extensions(), []string{".h5ad", ".h5mu", ".loom", ".nwb", ".he5", ".hdf", ".nx5", ".emd"})
}

// Begin implements format.Format.
func (f Plain) Begin(ctx context.Context, at format.Place, opts format.Options) (format.Tx, error) {
	return begin(ctx, &tx{hdf5: f.HDF5}, at, opts)
}

// Format is HDF5 in which every file is netCDF-4.
type Format struct{ HDF5 }

// Extensions implements format.Format.
func (Format) Extensions() []string { return []string{".nc", ".nc4", ".netcdf"} }

// Begin implements format.Format.
func (f Format) Begin(ctx context.Context, at format.Place, opts format.Options) (format.Tx, error) {
	return begin(ctx, &tx{hdf5: f.HDF5, active: true}, at, opts)
}

// Classic reads the formats that came before netCDF-4. Such a file can only be replaced whole, by netCDF-4.
type Classic struct{ HDF5 }

// Name implements format.Format.
func (Classic) Name() string { return "netcdf3" }

// Extensions implements format.Format. No new file has this format.
func (Classic) Extensions() []string { return nil }

// Capabilities implements format.Format.
func (f Classic) Capabilities() format.Capabilities {
	caps := f.HDF5.Capabilities()
	caps.Links = false
	return caps
}

// Detect implements format.Format.
func (Classic) Detect(ctx context.Context, at format.Place, dir bool) (bool, error) {
	if dir {
		return false, nil
	}
	return classic.Detect(ctx, at)
}

// Open implements format.Format.
func (Classic) Open(ctx context.Context, at format.Place, _ format.Options) (format.Container, error) {
	return classic.Open(ctx, at)
}

// Begin implements format.Format.
func (f Classic) Begin(ctx context.Context, at format.Place, opts format.Options) (format.Tx, error) {
	readOnly, err := classic.Detect(ctx, at) // a flush may have replaced it
	if err != nil {
		return nil, err
	}
	return begin(ctx, &tx{hdf5: f.HDF5, active: true, readOnly: readOnly}, at, opts)
}
