"""Running the steps on a Graph, and rendering the report."""
