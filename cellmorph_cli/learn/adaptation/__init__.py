"""Teaching a fitted model a laboratory's own cells."""
