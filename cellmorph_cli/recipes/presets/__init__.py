"""One preset a file: a recipe, and how its features are learned from."""
