"""The options of ATC that change inputs and outputs: their checks, and the forms that they set."""
