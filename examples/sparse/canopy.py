"""Measures the trees on one plot of a lidar survey: a sparse query into pandas.

    python canopy.py

It first makes a survey of a million points, survey.tdb, unless that is there.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import ndslab

SURVEY = Path("survey.tdb")


def make_survey(points: int = 1_000_000) -> None:
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 1000, (2, points))
    kind = pd.Categorical.from_codes(rng.integers(0, 3, points), ["ground", "shrub", "tree"])
    height = rng.gamma(8, np.array([0.01, 0.2, 2.5])[kind.codes]).astype("float32")
    ndslab.ingest(pd.DataFrame({"x": x, "y": y, "height": height, "kind": kind}), SURVEY, dims=["x", "y"])


def main() -> None:
    if not SURVEY.exists():
        make_survey()
    work: dict[str, int] = {}
    plot = ndslab.query(
        SURVEY,
        ranges={"x": (200, 300), "y": (450, 550)},
        where="kind != 'ground' and height > 0.5",
        columns=["kind", "height"],
        memory="64MiB",
        stats=work.update,
    ).read_pandas()

    print(plot.groupby("kind", observed=True)["height"].describe().round(1))
    print(f"canopy top: {plot['height'].quantile(0.98):.1f} m")
    print(f"{work['tiles_pruned']} of {work['tiles']} tiles were never read")


if __name__ == "__main__":
    main()
