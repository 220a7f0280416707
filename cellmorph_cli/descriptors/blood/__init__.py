"""Descriptors of a segmented blood cell."""
