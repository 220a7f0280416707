"""Descriptors that run a file of the user's own."""
