"""Writes small WebP images, and beside each the RGBA pixels that libwebp decodes from it."""

from pathlib import Path

import numpy as np
from PIL import Image

pixels = (np.arange(9 * 18 * 4).reshape(9, 18, 4) ** 2 // 500).astype("u1")
for name, mode, lossless in [("lossy", "RGB", False), ("alpha", "RGBA", False), ("lossless", "RGBA", True)]:
    path = Path(__file__).with_name(f"{name}.webp")
    Image.fromarray(pixels).convert(mode).save(path, lossless=lossless)
    path.with_suffix(".rgba").write_bytes(Image.open(path).convert("RGBA").tobytes())
