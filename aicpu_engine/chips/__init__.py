"""The Ascend chips, the boards and cards that carry them, and what ATC is asked to compile for."""
