"""The one graph model: what every reader makes, and every pass changes."""
