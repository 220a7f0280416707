"""How sure a guess is, and when a model abstains."""
