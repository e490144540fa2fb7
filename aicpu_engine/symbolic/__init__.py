"""Dims that vary, shapes, and the elements of small tensors. Nothing here knows an op or a file format."""
