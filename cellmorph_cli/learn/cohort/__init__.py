"""Learning about patients from the means of their cells."""
