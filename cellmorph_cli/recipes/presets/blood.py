"""The preset for blood cells from any laboratory."""

from cellmorph_cli.recipes.preset import Preset
from cellmorph_cli.recipes.recipe import Recipe, Step

RECIPE = Recipe(
    region=Step("leukocyte"),
    preparation=(Step("variation"),),
    descriptors=(
        Step("cell_shape"),
        Step("nuclear_shape"),
        Step("region_colour"),
        Step("region_texture"),
        Step("profiles"),
        Step("nuclear_outline"),
        Step("staining"),
        Step("embedding", {"network": "b9fd1bf8b523d892"}),
    ),
)

PRESET = Preset(
    "blood",
    RECIPE,
    # Without copies the SVM is as accurate, and fits in a tenth of the time.
    learner_with_copies="network",
    settings={"scaling": "standard"},
    detector="segmentation.fields:find_boxes",
    counted=True,
    outlined=True,
)
