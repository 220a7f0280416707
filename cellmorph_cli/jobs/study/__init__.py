"""From cells to a study: measurements, and the outcomes of patients."""
