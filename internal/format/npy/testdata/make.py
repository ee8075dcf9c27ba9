"""Write the .npy fixtures with NumPy. Run it in this folder."""

import numpy as np

cells = np.arange(24).reshape(2, 3, 4)
padded = np.dtype([("a", "u1"), ("b", ">f4", (2,)), ("c", [("d", "<M8[ms]")])], align=True)

np.save("plain.npy", cells.astype("<i2"))
np.save("fortran.npy", np.asfortranarray(cells.astype(">f4")))
np.save("scalar.npy", np.float64(2.5))
np.save("padded.npy", np.zeros(3, padded))
for version, name in (((2, 0), "é'"), ((3, 0), "温度")):
    with open(f"v{version[0]}.npy", "wb") as file:
        np.lib.format.write_array(file, np.ones(2, [(name, "<U2")]), version)
