"""Segmentation without the network: Otsu's thresholds, the RVM and the ELM."""
