"""The steps from an image to features, as data."""

import inspect
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from types import ModuleType
from typing import Any, NamedTuple

from cellmorph_cli.arrays import Integers
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import NewerVersionError
from cellmorph_cli.recipes.steps import FROM_FILES, TRAINED, VARYING, module_of

BOXES, WHOLE_IMAGES, MIXED = "boxes", "whole images", "boxes and whole images"


class BlockLayout(NamedTuple):
    name: str
    columns: list[str]
    local: bool = False


Layout = tuple[BlockLayout, ...]


@dataclass(frozen=True, eq=False)
class Step:
    """The parameter `path` only says where a file was last seen, so no comparison reads it."""

    name: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    version: int | None = None  # None: the newest, until resolved
    block: str = ""  # what a descriptor's block is called, if not after the descriptor

    def __str__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Step) and self._meaning() == other._meaning()

    def _meaning(self) -> tuple[object, ...]:
        return self.name, self.version, self.block, self._deciding_parameters()

    def _deciding_parameters(self) -> dict[str, Any]:
        return {key: value for key, value in self.parameters.items() if key != "path"}

    def located(self) -> "Step":
        """With the present path of its file, if it has one. A missing or changed one is refused."""
        if self.name not in FROM_FILES:
            return self
        path = self.module().locate(**self.parameters)
        return replace(self, parameters={**self.parameters, "path": path})

    def module(self) -> ModuleType:
        return module_of(self.name, self.version)

    def resolved(self) -> "Step":
        """With its version and every default written out."""
        module = self.module()
        function = next(f for f in ("cut", "prepare", "vary", "describe") if hasattr(module, f))
        declared = inspect.signature(getattr(module, function)).parameters.values()
        defaults = {p.name: p.default for p in declared if p.default is not p.empty}
        if unknown := self.parameters.keys() - {p.name for p in declared}:
            raise NewerVersionError(
                f"the recipe gives the step '{self}' the parameter '{min(unknown)}', which this "
                "release lacks; upgrade cellmorph"
            )
        parameters = json.loads(json.dumps(defaults | {**self.parameters}))
        return replace(self, parameters=parameters, version=module.VERSION)

    def trained_on(self) -> Integers | None:
        """The hashes of the labelled images that a step's own network was fitted to, if any."""
        return self.module().trained_on(**self.parameters) if self.name in TRAINED else None

    def difference(self, found: "Step | None") -> str | None:
        """Why `found` would give other values than this step. Both have their versions."""
        if found is None or found.name != self.name:
            return f"the step '{found or 'none'}' in place of '{self}'"
        if found.version != self.version:
            return f"version {found.version} of the step '{self}', not {self.version}"
        own, other = self._deciding_parameters(), found._deciding_parameters()
        if own.keys() != other.keys():  # one was stored before a parameter was added
            own, other = (step.resolved()._deciding_parameters() for step in (self, found))
        if self.name in FROM_FILES and own["sha256"] != other["sha256"]:
            return f"a changed or other network in place of {self.parameters['path']}"
        return None if own == other else f"other parameters for the step '{self}'"


@dataclass(frozen=True)
class Recipe:
    region: Step
    preparation: tuple[Step, ...]  # with the steps that make varied copies
    descriptors: tuple[Step, ...]
    copies: int = 0  # varied copies of each cell
    framing: str | None = None  # of the cells, where the region step depends on it
    preset: str = field(default="", compare=False)

    def resolved(self) -> "Recipe":
        return replace(
            self,
            region=self.region.resolved(),
            preparation=tuple(step.resolved() for step in self.preparation),
            descriptors=tuple(step.resolved() for step in self.descriptors),
        )

    def located(self) -> "Recipe":
        """Ready to describe cells: a file that it lacks is one error, and not one a cell."""
        return replace(self, descriptors=tuple(step.located() for step in self.descriptors))

    def framed(self, cells: Iterable[Cell]) -> "Recipe":
        """As applied to `cells`."""
        if not getattr(self.region.module(), "FRAMING_MATTERS", False):
            return replace(self, framing=None)
        framings = {BOXES if cell.box else WHOLE_IMAGES for cell in cells}
        return replace(self, framing=framings.pop() if len(framings) == 1 else MIXED)

    def posed(self, poses: int) -> "Recipe":
        """Ready to describe each cell in so many poses, and varied in no other way."""
        fixed = [step for step in self.preparation if step.name not in VARYING]
        turn = [Step("poses").resolved()] if poses > 1 else []
        return replace(self.located(), preparation=(*fixed, *turn), copies=poses - 1)

    def block_names(self) -> list[str]:
        """A descriptor that is listed more than once is numbered from its second place on."""
        seen: Counter[str] = Counter()
        names = []
        for name in (step.block or step.name for step in self.descriptors):
            seen[name] += 1
            names.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
        return names

    def layout(self) -> Layout:
        blocks = []
        for name, step in zip(self.block_names(), self.descriptors, strict=True):
            module = step.module()
            local = getattr(module, "LOCAL", False)
            blocks.append(BlockLayout(name, module.names(**step.parameters), local))
        return tuple(blocks)

    def with_blocks(self, names: Iterable[str]) -> "Recipe":
        """With only these of its descriptors, whose blocks keep their names."""
        steps = dict(zip(self.block_names(), self.descriptors, strict=True))
        return replace(self, descriptors=tuple(replace(steps[name], block=name) for name in names))

    def blocks_in(self, other: "Recipe") -> dict[str, str]:
        """For each block that `other` also describes, the name that it has there."""
        offered = list(zip(other.block_names(), other.descriptors, strict=True))
        return {
            name: other_name
            for name, step in zip(self.block_names(), self.descriptors, strict=True)
            for other_name, other_step in offered
            if not step.difference(other_step)
        }

    def patch_difference(self, other: "Recipe", copies: bool = False) -> str | None:
        """Why `other` gives its descriptors other pixels; with `copies`, in varied copies too."""
        own, found = (
            [s for s in (recipe.region, *recipe.preparation) if copies or s.name not in VARYING]
            for recipe in (self, other)
        )
        for wanted, step in zip_longest(own, found):
            if wanted is None:
                return f"the step '{step}' in place of 'none'"
            if difference := wanted.difference(step):
                return difference
        return None

    def mismatch(self, features: "Recipe") -> str | None:
        """Why a model with this recipe cannot read `features`.

        Varied copies, further blocks and the order of the blocks do not matter.
        """
        if difference := self.patch_difference(features):
            return difference
        held = self.blocks_in(features)
        for name, step in zip(self.block_names(), self.descriptors, strict=True):
            if name not in held:
                namesakes = [other for other in features.descriptors if other.name == step.name]
                return step.difference(namesakes[0]) if namesakes else f"no descriptor '{step}'"
        if self.framing not in (MIXED, features.framing):
            return f"the step '{self.region}' on {features.framing}, not on {self.framing}"
        return None
