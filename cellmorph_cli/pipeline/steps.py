"""Every step that a recipe can name. Each is a module with a `VERSION` and one function.

A change to a step's values changes its version. Parameters are keywords with JSON values.
"""

# cut(image, box, resolution) -> Patch
REGIONS = {
    "crop": "imaging.crop",
    "leukocyte": "segmentation.leukocyte",
    "blob": "segmentation.blobs",
}

# prepare(patch) -> Patch
PREPARATIONS = {
    "contraharmonic": "imaging.contraharmonic",
    "contrast": "imaging.contrast",
}

# vary(patch, rng, variant) -> Patch; for training only, and skipped for variant 0
VARIATIONS = {
    "variation": "imaging.variation",
    "jitter": "imaging.jitter",
    "poses": "imaging.poses",
}

# names() and describe(patch) -> one vector, or with LOCAL = True a matrix of local vectors
DESCRIPTORS = {
    "scalable_color": "descriptors.scalable_color",
    "color_structure": "descriptors.color_structure",
    "color_layout": "descriptors.color_layout",
    "homogeneous_texture": "descriptors.homogeneous_texture",
    "visual_texture": "descriptors.visual_texture",
    "cell_shape": "descriptors.cell_shape",
    "nuclear_shape": "descriptors.nuclear_shape",
    "region_colour": "descriptors.region_colour",
    "region_texture": "descriptors.region_texture",
    "nuclear_outline": "descriptors.nuclear_outline",
    "staining": "descriptors.staining",
    "profiles": "descriptors.profiles",
    "lbp": "descriptors.lbp",
    "riclbp": "descriptors.riclbp",
    "elbp": "descriptors.elbp",
    "lcp": "descriptors.lcp",
    "plbp": "descriptors.plbp",
    "lpq": "descriptors.lpq",
    "hasc": "descriptors.hasc",
    "bsif": "descriptors.bsif",
    "morpho": "descriptors.morpho",
    "dense_sift": "descriptors.dense_sift",
    "sid": "descriptors.sid",
    "pixel_map": "descriptors.pixel_map",
    "keypoint_sift": "descriptors.keypoint_sift",
    "blob_shape": "descriptors.blob_shape",
    "blob_intensity": "descriptors.blob_intensity",
    "blob_texture": "descriptors.blob_texture",
}
