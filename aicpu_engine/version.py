"""The product's version. The package's metadata is built from it."""

VERSION = "0.2.0"
