"""How a model is trained, as plain data. `learners` makes a learner of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cellmorph_cli.learn.svm.kernels import Kernel


@dataclass(frozen=True)
class BlockRoles:
    """What a preset tells learners about its blocks. A block that is not named has no role."""

    # Blocks that an ensemble sums first, and then counts as one member.
    families: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # How often a block or family counts in an ensemble's plain sum, if not once.
    weights: Mapping[str, float] = field(default_factory=dict)
    # The block that the two-stage SVM's `first`, `svm` or `pca` reads, in place of all vectors.
    stages: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Specification:
    learner: str = "svm"
    # By the names of `train --set`. `select` adds feature selection, and any setting of the
    # threshold adds a threshold.
    settings: Mapping[str, Any] = field(default_factory=dict)
    kernel: Kernel = field(default_factory=Kernel)
    tune: bool = False
    balanced: bool = False
    seed: int = 0
    roles: BlockRoles = field(default_factory=BlockRoles)
