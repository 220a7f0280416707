"""The preset for radiographs: a pixel map for each part of the two-stage SVM, and SIFT."""

from cellmorph_cli.learn.specification import BlockRoles
from cellmorph_cli.recipes.preset import Preset
from cellmorph_cli.recipes.recipe import Recipe, Step

MAPS = {
    "first": Step("pixel_map", {"width": 32, "height": 32}, block="map32x32"),
    "svm": Step("pixel_map", {"width": 20, "height": 50}, block="map20x50"),
    "pca": Step("pixel_map", {"width": 16, "height": 16}, block="map16x16"),
}

PRESET = Preset(
    "pixelmap",
    Recipe(Step("crop"), (), (*MAPS.values(), Step("keypoint_sift"))),
    roles=BlockRoles(stages={part: step.block for part, step in MAPS.items()}),
)
