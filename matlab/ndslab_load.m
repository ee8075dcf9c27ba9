% NDSLAB_LOAD  Read a group, with all beneath it, as a struct.
%
%   s = ndslab_load('scan.h5/entry')
%   s = ndslab_load('results.mat')
%
%   Each array is as NDSLAB_READ gives it. A group's attributes are in its field
%   Attributes, and those of an array x are in x_Attributes. In a name that cannot
%   be a field's, each odd character becomes an underscore.
%
%   See also NDSLAB_READ, NDSLAB_INFO, NDSLAB_SAVE.
