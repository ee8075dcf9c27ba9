% Run by test_octave.py, among the files that it makes.
1;

function A = ramp(varargin)
  A = reshape(0:prod([varargin{:}]) - 1, varargin{:}) * (1 + 2i);
end

function fails(call, id, words)
  try
    call();
  catch e
    assert(e.identifier, id);
    assert(~isempty(strfind(e.message, words)), e.message);
    return;
  end
  error('no error from %s', func2str(call));
end

% Sizes, cropping and padding
b = ramp(8, 6);
A = ndslab_stack(2, 'double', [4 6], '/object', {'a.h5', 'b.h5'});
assert(A, cat(3, ramp(6, 4), b(2:7, 2:5)));
assert(ndslab_stack(0, 'double', '/object', {'a.h5'; 'b.h5'}), A);
assert(ndslab_stack(int32(-1), 'single', uint16([0 0]), '/object', {'a.h5', 'b.h5'}), single(A));
padded = zeros(8, 6);
padded(2:7, 2:5) = ramp(6, 4);
assert(ndslab_stack(0, 'double', [6 8], '/object', 'a.h5'), padded);
assert(ndslab_stack(0, 'double', '/object', 'é.h5'), ramp(6, 4));
assert(ndslab_stack(0, 'double', '/object', {'modes.h5', 'modes.h5'}), cat(4, ramp(6, 4, 2), ramp(6, 4, 2)));
assert(size(ndslab_stack(0, 'double', '/object', {'slices.h5', 'slices.h5'})), [6 4 1 3 2]);
assert(size(ndslab_stack(0, 'double', '/object', {'ones.h5', 'a.h5'})), [6 4 2]);

% No files
[A, bad, stats] = ndslab_stack(0, 'single', [4 6], '/object', {});
assert({size(A), class(A), bad, stats.bytes}, {[6 4 0], 'single', zeros(1, 0, 'uint32'), 0});
assert(isempty(ndslab_stack(0, 'single', '/object', {})));

% Bad files
[A, bad, stats] = ndslab_stack(0, 'double', '/object', {'broken.h5', 'a.h5', 'none.h5', 'modes.h5'});
assert(A, cat(3, zeros(6, 4), ramp(6, 4), zeros(6, 4, 2)));
assert(bad, uint32([1 3 4]));
assert(stats.bytes > 0 && stats.seconds > 0);
[A, bad] = ndslab_stack(0, 'double', [4 6], '/object', {'broken.h5', 'none.h5'});
assert({size(A), any(A(:)), bad}, {[6 4 2], false, uint32([1 2])});
fails(@() ndslab_stack(0, 'double', '/object', {'a.h5', 'none.h5', 'broken.h5'}), 'ndslab:badFile', 'file 2, none.h5');
fails(@() ndslab_stack(0, 'double', '/object', {'broken.h5', 'a.h5'}), 'ndslab:badFile', 'file 1, broken.h5');

% Mistakes
fails(@() ndslab_stack(), 'ndslab:usage', 'usage');
fails(@() ndslab_stack(0, 'half', '/object', 'a.h5'), 'ndslab:usage', 'precision');
fails(@() ndslab_stack(0, 'single', [4 0], '/object', 'a.h5'), 'ndslab:usage', 'size');
fails(@() ndslab_stack(0, 'single', [4 NaN], '/object', 'a.h5'), 'ndslab:usage', 'size');
fails(@() ndslab_stack(0, 'single', '/object', {'a.h5', 3}), 'ndslab:usage', 'text');
fails(@() ndslab_stack(0, 'single', [1e7 1e7], '/object', 'a.h5'), 'ndslab:memory', 'more than');

% One array
assert(ndslab_read('modes.h5/object'), ramp(6, 4, 2));
assert(ndslab_read('types.h5/counts'), reshape(uint16(0:23), 4, 3, 2));
assert(ndslab_read('types.h5/half'), single([1.5; 2]));
assert(ndslab_read('types.h5/flags'), [true; false]);
assert(ndslab_read('types.h5/scalar'), int64(2)^62 + 1);
assert(ndslab_read('types.h5/enum'), int8(1));
assert(size(ndslab_read('types.h5/none')), [3 0]);
assert(ndslab_read('types.h5/title'), 'é');
assert(ndslab_read('types.h5/names'), {'a'; 'bb'});
assert(ndslab_read('types.h5/fixed'), {'a'; 'bb'});
assert(ndslab_read('types.h5/record'), struct('f0', int32(0), 'f1', 0));
fails(@() ndslab_read('types.h5'), 'ndslab:type', 'not a dense array');
fails(@() ndslab_read('types.h5/count'), 'ndslab:noObject', 'count');

% Parts, as h5read takes them
counts = reshape(uint16(0:23), 4, 3, 2);
assert(ndslab_read('types.h5/counts', [2 1 2], [3 2 1]), counts(2:4, 1:2, 2));
assert(ndslab_read('types.h5/counts', int8([2 1 1]), [Inf Inf 1], [2 2 1]), counts(2:2:end, 1:2:end, 1));
assert(ndslab_read('types.h5/names', 2, 1), {'bb'});
fails(@() ndslab_read('types.h5/counts', [2 1 1], [4 1 1]), 'ndslab:index', 'dimension 1');
fails(@() ndslab_read('types.h5/counts', [0 1 1], [1 1 1]), 'ndslab:usage', 'from 1');
fails(@() ndslab_read('types.h5/counts', [1 1], [1 1]), 'ndslab:usage', '3 dimensions');

% Trees
s = ndslab_load('tree.h5');
assert(s.entry.data, reshape(int32(0:5999), 30, 20, 10));
assert(s.entry.Attributes, struct('NX_class', 'NXentry'));
assert(s.entry.data_Attributes, struct('x_FillValue', int32(-1), 'units', 'µm'));
assert({s.a_b, s.a_b_1, s.soft}, {2, 1, s.entry.data});
fails(@() ndslab_load('loop.h5'), 'ndslab:type', 'holds itself');
i = ndslab_info('tree.h5');
d = i.Groups(1).Datasets(1);
assert({i.Groups.Name, d.Name, d.Size, d.MaxSize, d.ChunkSize, d.Datatype}, {'/entry', 'data', [30 20 10], [30 20 Inf], [30 20 1], 'int32'});
assert({d.Attributes.Name, i.Links.Target, i.Datasets.Name}, {'_FillValue', 'units', '/entry/data', 'a b', 'a_b'});
assert(ndslab_info('tree.h5/entry/data'), d);

% Frames
data = s.entry.data;
files = {'tree.h5', 'frame.h5', 'tree.h5'};
every = cat(3, data, data(:, :, 2), data);
assert(ndslab_frames(files, '/entry/data'), every);
assert(ndslab_frames(files, '/entry/data', 'Size', [4 5], 'Centre', [6 9], 'Type', 'single'), single(every(7:11, 4:7, :)));
assert(ndslab_frames(files, '/entry/data', 'size', [4 6]), every(13:18, 9:12, :));
edge = zeros(4, 4, 21, 'int32');
edge(3:4, 1:3, :) = every(1:2, 18:20, :);
assert(ndslab_frames(files, '/entry/data', 'Size', [4 4], 'Centre', [20 1]), edge);
fails(@() ndslab_frames(files, '/entry/data', 'Type', 'uint8'), 'ndslab:type', 'does not fit');
fails(@() ndslab_frames(files, '/entry/data', 'Size', [4 4], 'Centre', [21 1]), 'ndslab:index', 'outside');
fails(@() ndslab_frames({'a.h5', 'b.h5'}, '/object'), 'ndslab:usage', 'give a size');
fails(@() ndslab_frames({'a.h5', 'none.h5'}, '/object'), 'ndslab:noFile', 'none.h5');
fails(@() ndslab_frames({'tree.h5', 'scaled.h5'}, '/entry/data'), 'ndslab:type', 'mean different things');
fails(@() ndslab_frames({'tree.h5', 'metres.h5'}, '/entry/data'), 'ndslab:type', 'different units');
ndslab_save('run10.h5/d', [10 10; 10 10]);
ndslab_save('run9.h5/d', [9 9; 9 9]);
assert(ndslab_frames('run*.h5', '/d'), cat(3, [9 9; 9 9], [10 10; 10 10]));

% Saving; test_octave.py reads saved.h5
r = struct('object', single(ramp(6, 4, 2)), 'probe', ramp(3, 2), 'mask', [true; false], 'row', int16([1 2 3]), 'none', [], 'energy', 8.5);
r.title = 'é';
r.names = {'a'; 'bé'};
r.object_Attributes.units = 'm';
r.inner = struct('n', uint64(7), 'Attributes', struct('NX_class', 'NXdata', 'range', [1; 2]));
for name = {'saved.h5', 'saved.zarr/run'}
  ndslab_save(name{1}, r);
  assert(ndslab_load(name{1}), r);
end
fails(@() ndslab_save('saved.h5/energy', 9), 'ndslab:exists', 'overwrite');
ndslab_save('saved.h5/energy', 9, 'Overwrite', true);
ndslab_save('saved.h5/packed', counts, 'ChunkSize', [4 3 1], 'Codec', 'gzip:4');
fails(@() ndslab_save('saved.h5/more', struct('fine', 1, 'bad', sparse(1))), 'ndslab:type', 'bad');
fails(@() ndslab_save('saved.h5/more', {1}), 'ndslab:type', 'cell');
fails(@() ndslab_save('saved.h5/more', 1, 'Level', 1), 'ndslab:usage', 'Level');

% Variables of v7.3 files
mat = @(name) fullfile(getenv('NDSLAB_CORPUS'), 'hdf5', name);
v = ndslab_load(mat('matlab/array.mat'));
assert({v.a1x2, v.a2x2, v.empty, v.string}, {[1 2], [1 3; 4 2], [], 'string'});
assert(ndslab_read(mat('matlab/array.mat/a2x2'), [2 1], [1 2]), [4 2]);
assert(ndslab_read(mat('matlab/cell.mat/cell')), {1, 2.01, 'string', {'string1', 'string2'}});
assert(ndslab_read(mat('matlab/empty_cells.mat/empty_cells')), {[], 'test', []});
assert(ndslab_read(mat('matlab/logical.mat/logical_mat')), logical([1 0 0; 0 1 0; 1 0 0]));
assert(ndslab_read(mat('matlab/char_unicode.mat/e')), ['AB  '; '😀']);
v = ndslab_load(mat('matlab/struct.mat'));
assert({v.s, v.s2}, {struct('a', 1, 'b', [1 2], 'c', [1 2 3]), struct('a', {1, 2})});
v = ndslab_load(mat('matlab/empty_struct_arrays.mat'));
assert({size(v.s01), fieldnames(v.s01)}, {[0 1], {'a'; 'b'; 'c'}});
v = ndslab_load(mat('matlab/sparse.mat'));
random = sparse([0 6 0; 8 0 1; 0 0 9]);
assert({v.sparse_random, v.sparse_complex, v.sparse_zeros, v.sparse_empty}, {random, random * (1 + 1i), sparse(20, 20), sparse(0, 0)});
assert(issparse(v.sparse_logical) && islogical(v.sparse_logical) && isequal(v.sparse_logical, eye(5)));
assert(ndslab_read(mat('matlab/sparse.mat/sparse_eye')), speye(20));
v = ndslab_load(mat('matio/test_basic_v73.mat'));
assert({v.char_array, v.char_empty, v.struct_no_fields, v.complex_array}, {['ab'; 'cd'; 'ef'], '', struct(), [1; 2; 4] * (1 + 2i)});
fails(@() ndslab_read(mat('matio/test_string_v73.mat/string_array')), 'ndslab:type', 'class string');
fails(@() ndslab_load(mat('matlab/function_handles.mat')), 'ndslab:type', 'anonymous');

for again = 1:3
  clear all;
  assert(size(ndslab_stack(0, 'single', '/object', 'a.h5')), size(ndslab_read('a.h5/object')));
end
