"""Folds, and the figures that they give."""
