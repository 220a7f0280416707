"""Cells to features to predictions: recipes, batch runs, feature files and models."""
