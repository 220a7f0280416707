"""The steps from an image to features, as data."""
