"""Vendor order, kernel catalogues and the choice of a kernel."""
