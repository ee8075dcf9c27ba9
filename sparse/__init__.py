"""Keeps Python from taking this Go package for PyPI's `sparse`, which Dask and xarray look for."""

raise ImportError("this folder is a Go package; run Python from another folder to import PyPI's sparse")
