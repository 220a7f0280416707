"""Which cells a person should look at first. Each function gives rows, in that order."""
