"""Classify blood cells in microscope images with descriptors and support vector machines."""

__version__ = "0.2.0"
