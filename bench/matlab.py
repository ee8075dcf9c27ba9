"""Times a read and a write from Octave beside the same from Python.

Usage: python -m bench.matlab FOLDER, where FOLDER holds the MEX files that ndslab_build made.
"""

import os
import subprocess
import sys
import tempfile
import timeit

import numpy as np

import ndslab

CODEC = "shuffle,zstd"
OCTAVE = f"""
for i = 1:5
  clear A; tic; A = ndslab_read('in.h5/x'); r(i) = toc;
  tic; ndslab_save(sprintf('octave%d.h5/x', i), A, 'Codec', '{CODEC}'); w(i) = toc;
end
printf('octave: read %.3f s, write %.3f s\\n', min(r), min(w));
"""


def main(mex: str) -> None:
    frames = np.random.default_rng(0).poisson(3, (256, 512, 512)).astype("u2")
    with tempfile.TemporaryDirectory() as folder:
        ndslab.save(f"{folder}/in.h5/x", frames, codec=CODEC)
        names = (f"{folder}/python{i}.h5/x" for i in range(5))
        read = min(timeit.repeat(lambda: ndslab.open(f"{folder}/in.h5/x")[...], number=1))
        write = min(timeit.repeat(lambda: ndslab.save(next(names), frames, codec=CODEC), number=1))
        print(f"python: read {read:.3f} s, write {write:.3f} s", flush=True)
        subprocess.run(["octave-cli", "--norc", "--quiet", "--path", mex, "--eval", OCTAVE], cwd=folder, check=True)


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]))
