function ndslab_build(folder, varargin)
% NDSLAB_BUILD  Build the MEX functions. It needs Go and a C compiler.
%
%   ndslab_build builds them, and ndslab's C library, into the folder of this file.
%   ndslab_build(folder) builds them there instead; add that folder to the path.
%   ndslab_build(folder, options...) passes further options to mex.

source = fileparts(mfilename('fullpath'));
if nargin < 1
    folder = source;
end
start = pwd();
restore = onCleanup(@() cd(start));
cd(folder);
folder = pwd();

% The shell takes both folders from the environment, so any name is safe.
setenv('NDSLAB_SOURCE', fileparts(source));
setenv('NDSLAB_OUTPUT', folder);
library = 'libndslab.so';
link = '-s -w';
if ismac()
    library = 'libndslab.dylib';
    link = [link ' -extldflags=-Wl,-install_name,@loader_path/' library];
end
[status, output] = system(['CGO_ENABLED=1 go build -C "$NDSLAB_SOURCE" -trimpath -buildvcs=false ' ...
    '-buildmode=c-shared -ldflags="' link '" -o "$NDSLAB_OUTPUT/' library '" ./capi 2>&1']);
if status ~= 0
    error('ndslab:build', 'cannot build the C library, which needs Go and a C compiler on PATH:\n%s', output);
end
delete('libndslab.h');

% Each MEX file looks for the library beside itself.
if exist('OCTAVE_VERSION', 'builtin')
    options = {'-Wl,-rpath,\\\$ORIGIN'};  % quoted for two shells
else
    options = {'-R2018a', 'LDFLAGS=$LDFLAGS -Wl,-rpath,\$ORIGIN'};
end
for name = {'stack', 'read', 'load', 'info', 'frames', 'save'}
    mex(options{:}, varargin{:}, ['-I' fullfile(fileparts(source), 'capi')], ...
        fullfile(source, ['ndslab_' name{1} '.c']), '-L.', '-lndslab');
end
end
