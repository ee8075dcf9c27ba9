"""Writes the example scans: small complex images of slightly different sizes. Needs h5py."""

from pathlib import Path

import h5py
import numpy as np

for number, (rows, cols) in enumerate([(40, 44), (36, 38), (42, 35), (30, 40)]):
    y, x = np.mgrid[:rows, :cols]
    radius = np.hypot(y - (rows - 1) / 2, x - (cols - 1) / 2)
    image = np.exp(-((radius / 18) ** 2) + 1j * radius * (number + 1) / 6)
    with h5py.File(Path(__file__).parent / "scans" / f"scan{number}.h5", "w") as file:
        data = file.create_dataset("entry/object", data=image.round(3), shuffle=True, compression="gzip")
        data.attrs["energy_keV"] = 8.0 + number / 10
        file["reconstruction/object"] = h5py.SoftLink("/entry/object")
