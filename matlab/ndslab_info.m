% NDSLAB_INFO  Describe an array, or a group and all beneath it, without reading cells.
%
%   info = ndslab_info('scan.h5')
%
%   A group has the fields Name, Groups, Datasets, Links and Attributes. An array has
%   Name, Size, MaxSize, ChunkSize, Datatype, Codec and Attributes. Sizes are in the
%   order that NDSLAB_READ gives.
%
%   See also NDSLAB_READ, NDSLAB_LOAD.
