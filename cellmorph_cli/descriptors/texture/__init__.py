"""Histograms of texture codes, for HEp-2 cells."""
