"""Differential counts, and pages for people to look at."""
