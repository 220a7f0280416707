"""Masks of white cells: nucleus and cytoplasm."""
