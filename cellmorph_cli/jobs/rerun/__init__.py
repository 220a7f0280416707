"""What a later run of `cellfeatures` keeps of a feature file, and what it may lose."""
