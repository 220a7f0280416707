"""Whole pieces of work: extraction runs, training, prediction and detection."""
