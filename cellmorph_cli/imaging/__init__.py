"""Colour, resampling, filters and augmentation."""
