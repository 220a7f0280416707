"""The preset for mitoses in H&E tissue."""

from cellmorph_cli.cells.classes import class_named
from cellmorph_cli.recipes.preset import Preset
from cellmorph_cli.recipes.recipe import Recipe, Step

MITOSIS, BACKGROUND = class_named("mitosis"), class_named("background")

RECIPE = Recipe(
    region=Step("blob"),
    preparation=(Step("jitter", {"stain": 0.03, "scale": 0.0}),),  # the mask keeps its size
    descriptors=(Step("blob_shape"), Step("blob_intensity"), Step("blob_texture")),
)

PRESET = Preset(
    "mitosis",
    RECIPE,
    settings={"scaling": "standard", "cost": 3.0},
    detector="segmentation.blobs:find_boxes",
    sought=MITOSIS,
)
