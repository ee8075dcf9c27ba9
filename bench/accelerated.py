"""anndata with and without ndslab.h5py."""

from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
import scipy.sparse

import ndslab.h5py

from . import data
from .race import Race, size_remark, workload

CELLS, GENES = 10_000, 20_000


def experiment() -> Any:
    """Counts of about 1,200 genes in each cell. A few genes are common, and most are rare."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(-3.9, 1.8, GENES)
    blocks = [scipy.sparse.csr_matrix(rng.poisson(rates, (500, GENES)).astype("f4")) for _ in range(CELLS // 500)]
    obs = pd.DataFrame({"kind": pd.Categorical(rng.choice(list("ABCD"), CELLS))}, [f"cell{i}" for i in range(CELLS)])
    var = pd.DataFrame(index=[f"gene{i}" for i in range(GENES)])
    return anndata.AnnData(scipy.sparse.vstack(blocks), obs, var, obsm={"pca": rng.random((CELLS, 50), "f4")})


def stored(work: Path) -> Path:
    return data.kept(work / "experiment.h5ad", lambda path: experiment().write_h5ad(path, compression="gzip"))


def same_counts(ours: Any, theirs: Any) -> str:
    assert (ours.X != theirs.X).nnz == 0
    return ""


@workload("anndata-read", "anndata reads a gzip `.h5ad` of 12M counts, under `ndslab.h5py`")
def read(work: Path) -> Race:
    path = stored(work)

    def ours() -> Any:
        with ndslab.h5py.accelerate():
            return anndata.read_h5ad(path)

    return Race(ours, {"anndata alone": lambda: anndata.read_h5ad(path)}, same_counts)


@workload("anndata-write", "It writes that file")
def write(work: Path) -> Race:
    cells, mine, other = anndata.read_h5ad(stored(work)), work / "ours.h5ad", work / "theirs.h5ad"

    def ours() -> None:
        with ndslab.h5py.accelerate():
            cells.write_h5ad(mine, compression="gzip")

    return Race(
        ours,
        {"anndata alone": lambda: cells.write_h5ad(other, compression="gzip")},
        lambda *_: same_counts(anndata.read_h5ad(mine), cells) + size_remark(mine, other),
        (mine, other),
    )
