"""The memory of a whole graph: lifetimes, the peak, and a plan."""
