"""The MPEG-7-style descriptors of the thesis."""
