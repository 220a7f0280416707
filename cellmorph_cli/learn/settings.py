"""A learner's settings are fields that declare their type and their range, and check themselves."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from cellmorph_cli.errors import CellmorphError


@dataclass(frozen=True)
class Setting:
    kind: type[int] | type[float] | type[str]
    default: Any  # None leaves the choice to the learner
    least: float = -math.inf
    above: float = -math.inf
    most: float = math.inf
    below: float = math.inf
    among: Collection[str] = ()

    def __str__(self) -> str:
        if self.among:
            return f"one of {', '.join(self.among)}"
        ends = {"from": self.least, "above": self.above, "up to": self.most, "below": self.below}
        bounds = [f"{word} {end:g}" for word, end in ends.items() if math.isfinite(end)]
        return ", ".join(["a whole number" if self.kind is int else "a number", *bounds])

    def checked(self, name: str, value: Any) -> Any:
        """`value`, which may still be text, as the setting's type."""
        if value is None and self.default is None:
            return None
        readable = {int: Integral, float: Real, str: str}[self.kind]
        if isinstance(value, str | readable) and not isinstance(value, bool):
            with suppress(ValueError, OverflowError):
                if self._allows(typed := self.kind(value)):
                    return typed
        raise CellmorphError(f"{name} cannot be {value}; it is {self}")

    def _allows(self, value: Any) -> bool:
        if self.among:
            return value in self.among
        return self.least <= value <= self.most and self.above < value < self.below


def setting(kind: type[int] | type[float] | type[str], default: Any, **allowed: Any) -> Any:
    """A field of a `Configurable`, which `train --set` knows by the field's name."""
    return field(default=default, metadata={"setting": Setting(kind, default, **allowed)})


def declared(part: Any) -> dict[str, Setting]:
    """The settings of a `Configurable` class."""
    return {each.name: each.metadata["setting"] for each in fields(part) if each.metadata}


class Configurable:
    """A frozen dataclass whose settings are checked when it is made."""

    def __post_init__(self) -> None:
        for name, each in declared(self).items():
            object.__setattr__(self, name, each.checked(name, getattr(self, name)))
