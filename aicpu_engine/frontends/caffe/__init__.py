"""Caffe nets: a .prototxt, whose layers become the GE ops that ATC makes of them."""
