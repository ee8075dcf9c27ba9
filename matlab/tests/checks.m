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
fails(@() ndslab_read('types.h5/record'), 'ndslab:type', 'numbers and text');
fails(@() ndslab_read('types.h5'), 'ndslab:type', 'not a dense array');
fails(@() ndslab_read('types.h5/count'), 'ndslab:noObject', 'count');

for again = 1:3
  clear all;
  assert(size(ndslab_stack(0, 'single', '/object', 'a.h5')), size(ndslab_read('a.h5/object')));
end
