"""One file for each step over a Model. `pipeline.prepare` says which run, and in what order."""
