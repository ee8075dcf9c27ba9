% NDSLAB_READ  Read one array from HDF5, TileDB or Zarr, on every core.
%
%   A = ndslab_read('scan.h5/entry/data')
%   A = ndslab_read('scan.h5/entry/data', start, count)
%   A = ndslab_read('scan.h5/entry/data', start, count, stride)
%
%   The dimensions are reversed, as with h5read: a stored shape (frames, rows, cols)
%   gives a size of (cols, rows, frames), and one axis gives a column. start, count
%   and stride are in that order too. start counts from 1, and a count of Inf runs
%   to the end.
%
%   Numbers keep their class. Text gives a cell array, or for a scalar a row of
%   characters. A variable of a v7.3 .mat file comes back as MATLAB saved it.
%
%   See also NDSLAB_LOAD, NDSLAB_INFO, NDSLAB_SAVE, NDSLAB_FRAMES, NDSLAB_STACK.
