"""A message's fields as a table, which spares us generated code."""

from typing import NamedTuple


class Field(NamedTuple):
    number: int
    type: str  # a protobuf scalar type, or another message of the table
    repeated: bool = False
