% NDSLAB_READ  Read one array from HDF5, TileDB or Zarr, on every core.
%
%   A = ndslab_read('scan.h5/entry/data')
%
%   The dimensions are reversed, as with h5read: a stored shape (frames, rows, cols)
%   gives a size of (cols, rows, frames), and one axis gives a column. Numbers keep
%   their class. Text gives a cell array, or for a scalar a row of characters.
%
%   See also NDSLAB_STACK, NDSLAB_BUILD.
