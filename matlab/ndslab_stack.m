% NDSLAB_STACK  Read one complex image from each of many files, on every core.
%
%   [A, bad, stats] = ndslab_stack(nworkers, precision, [rows cols], path, files)
%   [A, bad, stats] = ndslab_stack(nworkers, precision, path, files)
%
%   nworkers     how many cores to use; 0 or less for all
%   precision    'single' or 'double'
%   [rows cols]  each image is cropped or padded with zeros about its centre to
%                this size; left out, or [0 0], it is the first readable file's
%   path         the array in each file, such as '/reconstruction/object'
%   files        a cell array of names, or one name
%
%   A is complex, of size (cols, rows, modes, slices, files). Slices is dropped
%   if it is 1, and then modes if that is 1 too.
%
%   If bad is asked for, a file that cannot be read leaves zeros, and bad is a
%   uint32 row of such files' indexes. Otherwise a bad file raises an error.
%   stats has the fields bytes and seconds.
%
%   See also NDSLAB_READ, NDSLAB_BUILD.
