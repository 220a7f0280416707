"""The differential count of each slide, and when a slide needs review."""
