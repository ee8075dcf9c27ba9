"""Uses an installed ndslab, in an environment that holds only it and NumPy. .ci/python runs this."""

import importlib.metadata
import subprocess
import sys
from pathlib import Path

import numpy as np

import ndslab

package = Path(ndslab.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert {found.name for found in importlib.metadata.distributions()} == {"ndslab", "numpy"}
assert Path(ndslab.get_include(), "ndslab.h").is_file()
assert (package / "py.typed").is_file()
assert subprocess.check_output(["ndslab", "--version"], text=True).split()[-1] == importlib.metadata.version("ndslab")

images = np.arange(36).reshape(3, 3, 4) * (1 + 1j)
files = [f"scan{i}.h5" for i in range(3)]
for file, image in zip(files, images, strict=True):
    ndslab.save(f"{file}/object", image)
np.testing.assert_array_equal(ndslab.stack(files, "/object").data, images, strict=True)

subprocess.run(["ndslab", "stack", *files, "--path", "/object", "-o", "all.npy"], check=True)
np.testing.assert_array_equal(np.load("all.npy"), images, strict=True)
print("ndslab works from", package)
