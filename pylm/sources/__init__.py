"""Frames, files, Dask and bundled data, as partitions of columns."""
