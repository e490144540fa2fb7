"""Protobuf's wire and text formats, which several dialects are written in."""
