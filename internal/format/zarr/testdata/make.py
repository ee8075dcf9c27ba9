"""Write the Zarr fixtures with zarr-python. Run it in this folder."""

import numpy as np
import zarr
from zarr.codecs import TransposeCodec

cells = np.arange(24, dtype=">i2").reshape(4, 6)
for version in (2, 3):
    attributes = {"nested": {"a": [1, None]}, "nan": float("nan"), "grid": [[1, 2], [3, 4]]}
    root = zarr.open_group(f"v{version}.zarr", mode="w", zarr_format=version, attributes=attributes)
    layout = {"order": "F"} if version == 2 else {"shards": (4, 6), "filters": [TransposeCodec(order=(1, 0))]}
    root.create_array("g/grid", shape=(4, 6), dtype=">i2", chunks=(2, 3), fill_value=-1, **layout)[:2] = cells[:2]
    root.create_array("words", shape=(3,), dtype=str, compressors=None)[:] = ["a", "", "é"]
    zarr.consolidate_metadata(root.store)
