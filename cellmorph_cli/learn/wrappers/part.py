"""A classifier that reads only some of the blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Classifier, Examples, Learner


@dataclass(frozen=True, eq=False)
class Part:
    names: tuple[str, ...]
    inner: Classifier

    @classmethod
    def fit(cls, learner: Learner, examples: Examples, names: Sequence[str]) -> "Part":
        blocks = {name: examples.blocks[name] for name in names}
        return cls(tuple(names), learner.fit(examples.with_blocks(blocks)))

    @property
    def classes(self) -> Integers:
        return self.inner.classes

    def scores(self, blocks: Blocks) -> Floats:
        return self.inner.scores({name: blocks[name] for name in self.names})
