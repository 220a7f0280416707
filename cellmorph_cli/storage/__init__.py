"""Feature files, models and libSVM text, and how their earlier formats are read."""
