% NDSLAB_SAVE  Write an array, or a struct as a group, whole or not at all.
%
%   ndslab_save('out.h5/object', A)
%   ndslab_save('out.h5/run', s, 'Overwrite', true, 'Codec', 'shuffle,zstd')
%   ndslab_save('out.zarr/frames', A, 'ChunkSize', [512 512 1])
%
%   The dimensions are reversed, as with h5write. A struct's field Attributes holds
%   its group's attributes, and x_Attributes holds those of its field x. Other
%   members of the group stay. Nothing is replaced without Overwrite.
%
%   See also NDSLAB_READ, NDSLAB_LOAD.
