"""Ops that no edge connects: our own descriptors, ATC's single-op JSON and msopst's cases."""
