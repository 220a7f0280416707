"""The presets by name, and the recipe that a command's options describe."""

import re
from collections.abc import Sequence
from dataclasses import replace

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.recipes.preset import Preset
from cellmorph_cli.recipes.presets import blood, hep2, mitosis, pixelmap, thesis
from cellmorph_cli.recipes.recipe import Recipe, Step
from cellmorph_cli.recipes.steps import DESCRIPTORS, FROM_FILES, VARYING, module_of

PRESETS = {
    preset.name: preset
    for preset in (blood.PRESET, thesis.PRESET, *hep2.PRESETS, pixelmap.PRESET, mitosis.PRESET)
}
DEFAULT = blood.PRESET.name
OWN = "preset"  # in a list of descriptors, it stands for all of the preset's own

# For libSVM text and arrays, which come from no image.
PLAIN_NUMBERS = Preset("plain numbers", None, blood_labels=False)


def preset_named(name: str) -> Preset:
    if name not in PRESETS:
        raise CellmorphError(f"no preset is called '{name}'; there are {', '.join(PRESETS)}")
    return PRESETS[name]


def preset_of(recipe: Recipe | None) -> Preset:
    """Of a model's or a file's recipe. One that this release does not list has no defaults."""
    if recipe is None:
        return PLAIN_NUMBERS
    return PRESETS.get(recipe.preset) or Preset(recipe.preset, recipe)


def choose_recipe(
    preset: str | None = None,
    descriptors: Sequence[str] = (),
    copies: int | None = None,
    current: Recipe | None = None,
    renew: bool = False,
) -> Recipe:
    """The resolved recipe that the options describe. What they leave open stays as in `current`.

    Naming the preset of `current` changes nothing, unless `renew` asks for its present steps.
    """
    if current is not None and preset in (None, current.preset):
        recipe = current
        if preset and renew:
            recipe = replace(_recipe_of(preset), copies=current.copies)
    else:
        recipe = _recipe_of(DEFAULT if preset is None else preset)
    if descriptors:
        own = [step.name for step in (preset_of(recipe).recipe or recipe).descriptors]
        spelled = map(descriptor_named, descriptors)
        names = [name for each in spelled for name in (own if each == OWN else [each])]
        steps = [step for name in dict.fromkeys(names) for step in _steps_named(name, recipe)]
        recipe = replace(recipe, descriptors=tuple(steps))
    if copies is not None:
        recipe = replace(recipe, copies=copies)
    if recipe.copies and not any(step.name in VARYING for step in recipe.preparation):
        recipe = replace(recipe, preparation=(Step("jitter"), *recipe.preparation))
    return recipe.resolved().located()


def descriptor_named(text: str) -> str:
    """An entry of `--descriptors`, whatever its case, hyphens and underscores."""
    name, colon, file = text.strip().partition(":")
    known = [*DESCRIPTORS, OWN, *(f"{each}:" for each in FROM_FILES)]
    spellings = {each.replace("_", ""): each for each in known}
    if spelled := spellings.get(re.sub("[-_]", "", name.lower()) + colon):
        return spelled + file
    listed = ", ".join(known).replace(":", ":FILE")
    raise CellmorphError(f"no descriptor is called '{text}'; there are {listed}")


def _recipe_of(preset: str) -> Recipe:
    recipe = preset_named(preset).recipe
    assert recipe, "each named preset has one"
    return replace(recipe, preset=preset)


def _steps_named(name: str, recipe: Recipe) -> list[Step]:
    """The descriptor with the parameters that the recipe gives it, or else the recipe's preset."""
    name, _, file = name.partition(":")
    if name in FROM_FILES:
        return [Step(name, module_of(name).parameters_for(file))]
    for source in (recipe, preset_of(recipe).recipe or recipe):
        if steps := [step for step in source.descriptors if step.name == name]:
            return steps
    return [Step(name)]
