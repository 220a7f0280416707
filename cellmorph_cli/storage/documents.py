"""The JSON of recipes, layouts, problems and specifications. Its keys are the stored format."""

from collections.abc import Mapping, Sequence
from typing import Any

from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.learn.specification import BlockRoles, Specification
from cellmorph_cli.learn.svm.kernels import Kernel
from cellmorph_cli.recipes.recipe import BlockLayout, Layout, Recipe, Step

Data = Mapping[str, Any]


def recipe_data(recipe: Recipe) -> Data:
    return {
        "region": _step_data(recipe.region),
        "preparation": list(map(_step_data, recipe.preparation)),
        "descriptors": list(map(_step_data, recipe.descriptors)),
        "augment": recipe.copies,
        "framing": recipe.framing,
        "preset": recipe.preset,
    }


def read_recipe(data: Data) -> Recipe:
    return Recipe(
        region=_read_step(data["region"]),
        preparation=tuple(map(_read_step, data["preparation"])),
        descriptors=tuple(map(_read_step, data["descriptors"])),
        copies=data["augment"],
        framing=data["framing"],
        preset=data["preset"],
    )


def _step_data(step: Step) -> Data:
    return {
        "name": step.name,
        "parameters": step.parameters,
        "version": step.version,
        "block": step.block,
    }


def _read_step(data: Data) -> Step:
    return Step(data["name"], data["parameters"], version=data["version"], block=data["block"])


def layout_data(layout: Layout) -> list[Any]:
    return [[block.name, block.columns, block.local] for block in layout]


def read_layout(data: Sequence[Any]) -> Layout:
    return tuple(BlockLayout(name, columns, local) for name, columns, local in data)


def problem_data(problem: Problem) -> Data:
    keep = None if problem.keep is None else sorted(problem.keep)
    return {"merge": sorted(problem.merge.items()), "drop": sorted(problem.drop), "keep": keep}


def read_problem(data: Data) -> Problem:
    keep = None if data["keep"] is None else frozenset(data["keep"])
    return Problem(merge=dict(data["merge"]), drop=frozenset(data["drop"]), keep=keep)


def specification_data(specification: Specification) -> Data:
    roles = specification.roles
    return {
        "learner": specification.learner,
        "settings": specification.settings,
        "kernel": specification.kernel.name,
        "parameter": specification.kernel.parameter,
        "tune": specification.tune,
        "balanced": specification.balanced,
        "seed": specification.seed,
        "roles": {"families": roles.families, "weights": roles.weights, "stages": roles.stages},
    }


def read_specification(data: Data) -> Specification:
    roles = data["roles"]
    return Specification(
        learner=data["learner"],
        settings=data["settings"],
        kernel=Kernel(data["kernel"], data["parameter"]),
        tune=data["tune"],
        balanced=data["balanced"],
        seed=data["seed"],
        roles=BlockRoles(roles["families"], roles["weights"], roles["stages"]),
    )
