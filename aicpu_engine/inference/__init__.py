"""Limits in, every tensor's value out, whatever format the graph came from."""
