"""Named recipes, as data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.recipes.presets import hep2 as hep2_presets
from cellmorph_cli.recipes.presets import mitosis as mitosis_preset
from cellmorph_cli.recipes.recipe import Recipe, Step
from cellmorph_cli.recipes.steps import DESCRIPTORS, VARIATIONS

DEFAULT = "blood"

PRESETS = {
    "blood": Recipe(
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
        ),
    ),
    "thesis": Recipe(
        region=Step("crop"),
        preparation=(),
        descriptors=(
            Step("scalable_color"),
            Step("color_structure"),
            Step("color_layout"),
            Step("homogeneous_texture"),
            Step("visual_texture"),
        ),
    ),
    **hep2_presets.PRESETS,
    # learn/two_stage/stages.py gives each block its part by its name.
    "pixelmap": Recipe(
        region=Step("crop"),
        preparation=(),
        descriptors=(
            Step("pixel_map", {"width": 32, "height": 32}, block="map32x32"),
            Step("pixel_map", {"width": 20, "height": 50}, block="map20x50"),
            Step("pixel_map", {"width": 16, "height": 16}, block="map16x16"),
            Step("keypoint_sift"),
        ),
    ),
    "mitosis": mitosis_preset.RECIPE,
}

# The learner for a preset's features with varied copies, when no option asks for one. Without
# copies the SVM is as accurate, and fits in a tenth of the time.
LEARNER_OF = {"blood": "network"}

# What `train` sets, as if by --set, for features of a preset, unless the user says otherwise.
TRAINING: dict[str, dict[str, Any]] = {
    "blood": {"scaling": "standard"},
    **hep2_presets.TRAINING,
    "mitosis": mitosis_preset.TRAINING,
}

# The rare class that a preset is there to find. Any learner gets a threshold for it.
SOUGHT = {"mitosis": mitosis_preset.MITOSIS.number}


def choose_recipe(
    preset: str | None = None,
    descriptors: Sequence[str] = (),
    augment: int | None = None,
    current: Recipe | None = None,
) -> Recipe:
    """The resolved recipe that the options describe. What they leave open stays as in `current`."""
    if preset is not None and preset not in PRESETS:
        raise CellmorphError(f"no preset is called '{preset}'; there are {', '.join(PRESETS)}")
    if preset is None and current is not None:
        recipe = current
    else:
        recipe = replace(PRESETS[preset or DEFAULT], preset=preset or DEFAULT)
        if augment is None and current is not None and current.preset == preset:
            augment = current.augment
    if descriptors:
        steps = [step for name in dict.fromkeys(descriptors) for step in _steps_named(name, recipe)]
        recipe = replace(recipe, descriptors=tuple(steps))
    if augment is not None:
        recipe = replace(recipe, augment=augment)
    if recipe.augment and not any(step.name in VARIATIONS for step in recipe.preparation):
        recipe = replace(recipe, preparation=(Step("jitter"), *recipe.preparation))
    return recipe.resolved()


def _steps_named(name: str, recipe: Recipe) -> list[Step]:
    """The descriptor with the parameters that the recipe gives it, if it has it."""
    if name not in DESCRIPTORS:
        raise CellmorphError(
            f"no descriptor is called '{name}'; there are {', '.join(DESCRIPTORS)}"
        )
    return [step for step in recipe.descriptors if step.name == name] or [Step(name)]
