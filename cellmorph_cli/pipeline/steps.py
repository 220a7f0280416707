"""Every step that a recipe can name. Each is a module with a `VERSION` and one function.

A change to a step's values changes its version. Parameters are keywords with JSON values.
"""

# cut(image, box, resolution) -> Patch
REGIONS = {
    "crop": "imaging.crop",
}

# prepare(patch) -> Patch
PREPARATIONS: dict[str, str] = {}

# vary(patch, rng, variant) -> Patch; for training only, and skipped for variant 0
VARIATIONS = {
    "variation": "imaging.variation",
}

# names() and describe(patch) -> one vector, or with LOCAL = True a matrix of local vectors
DESCRIPTORS = {
    "scalable_color": "descriptors.scalable_color",
    "color_structure": "descriptors.color_structure",
    "color_layout": "descriptors.color_layout",
    "homogeneous_texture": "descriptors.homogeneous_texture",
    "visual_texture": "descriptors.visual_texture",
}
