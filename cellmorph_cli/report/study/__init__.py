"""The tables of `measure`, and the summary and page of `cohort`."""
