"""A model beside the labels of the same cells: figures, and the writers of `verify`."""
