"""Every step that a recipe can name. Each is a module with a `VERSION` and one function.

A change to a step's values changes its version. Parameters are keywords with JSON values.
"""

# cut(image, box, resolution) -> Patch
REGIONS = {
    "crop": "imaging.preparation.crop",
    "leukocyte": "segmentation.leukocyte",
    "blob": "segmentation.blobs",
}

# prepare(patch) -> Patch
PREPARATIONS = {
    "contraharmonic": "imaging.preparation.contraharmonic",
    "contrast": "imaging.preparation.contrast",
}

# vary(patch, rng, variant) -> Patch; for training only, and skipped for variant 0
VARIATIONS = {
    "variation": "imaging.preparation.variation",
    "jitter": "imaging.preparation.jitter",
    "poses": "imaging.preparation.poses",
}

# names() and describe(patch) -> one vector, or with LOCAL = True a matrix of local vectors
DESCRIPTORS = {
    "scalable_color": "descriptors.thesis.scalable_color",
    "color_structure": "descriptors.thesis.color_structure",
    "color_layout": "descriptors.thesis.color_layout",
    "homogeneous_texture": "descriptors.thesis.homogeneous_texture",
    "visual_texture": "descriptors.thesis.visual_texture",
    "cell_shape": "descriptors.blood.cell_shape",
    "nuclear_shape": "descriptors.blood.nuclear_shape",
    "region_colour": "descriptors.blood.region_colour",
    "region_texture": "descriptors.blood.region_texture",
    "nuclear_outline": "descriptors.blood.nuclear_outline",
    "staining": "descriptors.blood.staining",
    "profiles": "descriptors.blood.profiles",
    "lbp": "descriptors.texture.lbp",
    "riclbp": "descriptors.texture.riclbp",
    "elbp": "descriptors.texture.elbp",
    "lcp": "descriptors.texture.lcp",
    "plbp": "descriptors.texture.plbp",
    "lpq": "descriptors.texture.lpq",
    "hasc": "descriptors.texture.hasc",
    "bsif": "descriptors.texture.bsif",
    "morpho": "descriptors.texture.morpho",
    "dense_sift": "descriptors.local.dense_sift",
    "sid": "descriptors.local.sid",
    "pixel_map": "descriptors.pixel_map",
    "keypoint_sift": "descriptors.local.keypoint_sift",
    "blob_shape": "descriptors.tissue.blob_shape",
    "blob_intensity": "descriptors.tissue.blob_intensity",
    "blob_texture": "descriptors.tissue.blob_texture",
}
