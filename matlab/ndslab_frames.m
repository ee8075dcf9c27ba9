% NDSLAB_FRAMES  Join the detector frames of many files, on every core.
%
%   A = ndslab_frames(files, '/entry/data/data')
%   A = ndslab_frames(files, path, 'Size', [rows cols], 'Centre', [row col], 'Type', 'single')
%
%   Each file holds one frame or many. A has the size (cols, rows, frames).
%   A pattern such as 'scan*.h5' expands in natural order.
%
%   Size    crops each frame; what lies beyond a frame's edge is zero
%   Centre  the pixel, from 1, that comes to index floor(Size / 2) + 1; left out,
%           it is the frame's own centre by the same rule
%   Type    the class of A; left out, it is that of the first file
%
%   See also NDSLAB_READ, NDSLAB_STACK.
