"""TensorFlow's frozen graphs, binary and text."""
