"""One descriptor a file: a patch of pixels in, a block of named values out.

A descriptor module has `VERSION`, `names(**parameters)` and `describe(patch, **parameters)`.
"""
