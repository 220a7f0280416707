"""The preset for blood cells as the thesis describes them."""

from cellmorph_cli.recipes.preset import Preset
from cellmorph_cli.recipes.recipe import Recipe, Step

RECIPE = Recipe(
    region=Step("crop"),
    preparation=(),
    descriptors=(
        Step("scalable_color"),
        Step("color_structure"),
        Step("color_layout"),
        Step("homogeneous_texture"),
        Step("visual_texture"),
    ),
)

PRESET = Preset("thesis", RECIPE)
