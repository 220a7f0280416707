"""Descriptors of a nucleus in H&E tissue."""
