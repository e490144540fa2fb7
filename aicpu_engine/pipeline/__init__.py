"""Which passes answer which question."""
