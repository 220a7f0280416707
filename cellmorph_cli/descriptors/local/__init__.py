"""Descriptors that give a set of local vectors."""
