"""A progress bar, shown only to a person at a terminal who has not asked for quiet."""

import logging
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import click

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], length: int) -> Iterator[Item]:
    wanted = logging.getLogger(__name__).isEnabledFor(logging.INFO) and length >= 100
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield from items
        return
    with click.progressbar(
        items, length, file=sys.stderr, show_pos=True, update_min_steps=length // 100
    ) as bar:
        yield from bar
