"""What ATC does to a graph, one pass in each file."""
