"""Every step that a recipe can name. Each is a module with a `VERSION` and one function.

Parameters are keywords with JSON values, and one may be added if its default changes no value.
Any other change of values is a new version in a new module, and the old one moves to EARLIER.
"""

from types import ModuleType

from cellmorph_cli.errors import NewerVersionError
from cellmorph_cli.tables import imported, look_up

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

# vary(patch, rng, copy_number) -> Patch; makes the varied copies, and skips the cell itself
VARYING = {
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
    "embedding": "descriptors.blood.embedding",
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

# Descriptors that are given a file, as NAME:FILE. They also have parameters_for(text), and
# locate(**parameters), which says where the file is now.
FROM_FILES = {"onnx": "descriptors.external.onnx_file"}

# Descriptors with a network of their own. They also have trained_on(**parameters).
TRAINED = {"embedding"}

# The released versions that are no longer the newest, by name and version.
EARLIER: dict[tuple[str, int], str] = {}


def module_of(name: str, version: int | None = None) -> ModuleType:
    """Without a version, the newest."""
    if version and (name, version) in EARLIER:
        return imported(EARLIER[name, version])
    newest = REGIONS | PREPARATIONS | VARYING | DESCRIPTORS | FROM_FILES
    if version and (name not in newest or version != imported(newest[name]).VERSION):
        raise NewerVersionError(
            f"the recipe has version {version} of the step '{name}', which this release lacks; "
            "upgrade cellmorph"
        )
    return look_up(newest, name, "step")
