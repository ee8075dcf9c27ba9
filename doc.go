// Package ndslab reads, writes and converts large n-dimensional arrays in HDF5,
// TileDB, Zarr and .npy, on every core and within a memory budget.
//
// A location is a path or URL that may go on inside its container, such as
// "scan.h5/entry/data" or "s3://bucket/run.zarr/temp". Remote stores are linked
// only if imported: see the sub-packages of storage. Queries of sparse arrays are
// in package sparse.
//
// Indexes start at 0, and results are in C order and the machine's byte order.
// A write happens whole or not at all, and is on disk once it has returned.
// Open objects are safe for concurrent use, and a bad file is an error, never a panic.
package ndslab
