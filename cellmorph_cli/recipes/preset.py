"""All that the general code needs to know about one kind of cell or picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cellmorph_cli.cells.classes import GROUP_OF, CellClass
from cellmorph_cli.learn.specification import BlockRoles
from cellmorph_cli.recipes.recipe import Recipe


@dataclass(frozen=True)
class Preset:
    name: str
    recipe: Recipe | None
    learner: str = "svm"
    learner_with_copies: str = "svm"  # for features that have varied copies
    # As if by `train --set`, for any learner that has them, unless the user says otherwise.
    settings: Mapping[str, Any] = field(default_factory=dict)
    roles: BlockRoles = field(default_factory=BlockRoles)
    detector: str = ""  # the place of find_boxes(image, resolution) -> list[Box]
    sought: CellClass | None = None  # a rare class to find; any learner gets a threshold for it
    # Whether labels mean what the table of blood cells says, with its groups and its 0. Any recipe
    # may be given blood cells, and other classes get numbers outside that table.
    blood_labels: bool = True
    counted: bool = False  # whether it is meant for differentials, where abstaining matters
    outlined: bool = False  # whether its pictures can show the outlines of a white cell

    @property
    def reads_images(self) -> bool:
        return self.recipe is not None

    @property
    def group_of(self) -> Mapping[int, int]:
        return GROUP_OF if self.blood_labels else {}
