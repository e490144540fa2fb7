"""Vendor order, kernel catalogues and the choice of a kernel."""

from aicpu_engine.kernels.catalogue import read_catalogue

__all__ = ["read_catalogue"]
