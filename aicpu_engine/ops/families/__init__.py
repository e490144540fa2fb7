"""Shape functions that many ops share, whichever framework they come from."""
