"""GE's graph files. Binary, text and JSON all become the same tree of fields, and that becomes a Graph."""
