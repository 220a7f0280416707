"""The support vector machine: kernels, their cache, the solvers and tuning."""
