"""The steps from an image to features, as data."""

import inspect
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import zip_longest
from types import ModuleType
from typing import Any, NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.recipes.steps import DESCRIPTORS, PREPARATIONS, REGIONS, VARIATIONS
from cellmorph_cli.tables import look_up

BOXES, WHOLE_IMAGES, MIXED = "boxes", "whole images", "boxes and whole images"


class BlockLayout(NamedTuple):
    name: str
    columns: list[str]
    local: bool = False


Layout = tuple[BlockLayout, ...]


@dataclass(frozen=True)
class Step:
    name: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    version: int = 0  # 0 until resolved
    block: str = ""  # what a descriptor's block is called, if not after the descriptor

    def __str__(self) -> str:
        return self.name

    def module(self) -> ModuleType:
        table = REGIONS | PREPARATIONS | VARIATIONS | DESCRIPTORS
        module = look_up(table, self.name, "step")
        if self.version not in (0, module.VERSION):
            raise CellmorphError(
                f"the recipe has version {self.version} of the step '{self.name}', and this "
                f"cellmorph has version {module.VERSION}; extract again with --preset and --replace"
            )
        return module

    def resolved(self) -> "Step":
        """With its version and every default written out."""
        module = self.module()
        function = next(f for f in ("cut", "prepare", "vary", "describe") if hasattr(module, f))
        declared = inspect.signature(getattr(module, function)).parameters.values()
        defaults = {p.name: p.default for p in declared if p.default is not p.empty}
        parameters = json.loads(json.dumps(defaults | {**self.parameters}))
        return replace(self, parameters=parameters, version=module.VERSION)


@dataclass(frozen=True)
class Recipe:
    region: Step
    preparation: tuple[Step, ...]  # variations among them
    descriptors: tuple[Step, ...]
    augment: int = 0  # varied copies of each cell
    framing: str | None = None  # of the cells, where the region step depends on it
    preset: str = field(default="", compare=False)

    def resolved(self) -> "Recipe":
        return replace(
            self,
            region=self.region.resolved(),
            preparation=tuple(step.resolved() for step in self.preparation),
            descriptors=tuple(step.resolved() for step in self.descriptors),
        )

    def framed(self, cells: Iterable[Cell]) -> "Recipe":
        """As applied to `cells`."""
        if not getattr(self.region.module(), "FRAMING_MATTERS", False):
            return self
        framings = {BOXES if cell.box else WHOLE_IMAGES for cell in cells}
        return replace(self, framing=framings.pop() if len(framings) == 1 else MIXED)

    def posed(self, poses: int) -> "Recipe":
        """With each cell described in so many poses, and varied in no other way."""
        fixed = [step for step in self.preparation if step.name not in VARIATIONS]
        turn = [Step("poses").resolved()] if poses > 1 else []
        return replace(self, preparation=(*fixed, *turn), augment=poses - 1)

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

    def as_data(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Recipe":
        steps = {k: tuple(Step(**step) for step in data[k]) for k in ("preparation", "descriptors")}
        return cls(**{**data, **steps, "region": Step(**data["region"])})

    def mismatch(self, features: "Recipe") -> str | None:
        """Why a model with this recipe cannot read `features`. Varied copies do not matter."""
        own, other = self._fixed_steps(), features._fixed_steps()
        for wanted, found in zip_longest(own, other):
            if wanted is None or found is None or wanted.name != found.name:
                return f"the step '{found or 'none'}' in place of '{wanted or 'none'}'"
            if wanted.version != found.version:
                return f"version {found.version} of the step '{found}', not {wanted.version}"
            if wanted != found:
                return f"other parameters for the step '{found}'"
        if self.framing not in (MIXED, features.framing):
            return f"the step '{self.region}' on {features.framing}, not on {self.framing}"
        return None

    def _fixed_steps(self) -> list[Step]:
        steps = self.region, *self.preparation, *self.descriptors
        return [step for step in steps if step.name not in VARIATIONS]
