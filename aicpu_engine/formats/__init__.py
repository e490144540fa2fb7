"""One reader for each file format: bytes in, a Graph out."""
