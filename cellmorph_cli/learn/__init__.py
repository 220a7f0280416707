"""Scaling, kernels, solvers, multiclass rules and validation, all on arrays."""
