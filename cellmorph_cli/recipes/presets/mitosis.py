"""The recipe, the classes and the training defaults for mitoses in H&E tissue."""

from typing import Any

from cellmorph_cli.cells.classes import class_named
from cellmorph_cli.recipes.recipe import Recipe, Step

MITOSIS, BACKGROUND = class_named("mitosis"), class_named("background")

RECIPE = Recipe(
    region=Step("blob"),
    preparation=(Step("jitter", {"stain": 0.03, "scale": 0.0}),),  # the mask keeps its size
    descriptors=(Step("blob_shape"), Step("blob_intensity"), Step("blob_texture")),
)

TRAINING: dict[str, Any] = {"scaling": "standard", "cost": 3.0}
