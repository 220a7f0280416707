"""What a reader makes of one database."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from cellmorph_cli.cells.cell import Cell


class Skipped(NamedTuple):
    """Images of a slide that a review could not show, and so does not list."""

    slide: str
    images: int


class Review(NamedTuple):
    """A database that the review page saved."""

    database: str
    saved: str  # when, in ISO 8601 and UTC, so that the texts sort as times; "" if it does not say
    queue: bool


class Remarks(NamedTuple):
    """What databases say apart from their cells. A feature file stores it under these names."""

    white: tuple[int, ...] = ()  # own classes that are white cells
    skipped: tuple[Skipped, ...] = ()
    reviews: tuple[Review, ...] = ()

    @classmethod
    def of(
        cls, white: Iterable[int] = (), skipped: Iterable[Sequence[Any]] = (),
        reviews: Iterable[Sequence[Any]] = (),
    ) -> "Remarks":  # fmt: skip
        """Of two remarks on one slide or one review, the later stands."""
        by_slide = {each[0]: Skipped(*each) for each in skipped}
        by_database = {each[0]: Review(*each) for each in reviews}
        return cls(tuple(sorted(set(white))), (*by_slide.values(),), (*by_database.values(),))

    @classmethod
    def joined(cls, several: Iterable["Remarks"]) -> "Remarks":
        fields = zip(*several, strict=True)
        return cls.of(*([item for each in field for item in each] for field in fields))

    @property
    def queues(self) -> set[str]:
        """The databases that were saved from a review queue."""
        return {review.database for review in self.reviews if review.queue}


class Listing(NamedTuple):
    cells: list[Cell]
    images: Collection[str] = ()  # that it describes, even where it finds no usable cell
    matched: Collection[str] | None = None  # if the user's mapping read it, the XPaths that matched
    remarks: Remarks = Remarks()
