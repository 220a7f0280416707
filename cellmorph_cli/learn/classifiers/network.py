"""A committee of small feed-forward networks on the descriptors.

Varied copies multiply the rows tenfold. An SVM's time and size grow with them; a network's size
does not, and it learns which combinations of descriptors the variation leaves alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Examples, matrix
from cellmorph_cli.learn.parallel import parallel_map
from cellmorph_cli.learn.settings import Configurable, setting
from cellmorph_cli.learn.softmax import softmax

SMALLEST_BATCH, LARGEST_BATCH = 64, 256
BATCH = 1.25  # over the root of the number of rows
WIDEST_INPUT = 5.0  # standard deviations; one wild feature must not decide alone

Layers = list[Floats]  # each is (inputs + 1) × outputs, with the biases in the last row


@dataclass(frozen=True)
class Network(Configurable):
    """Rectified layers, cross-entropy, and AdamW (Loshchilov and Hutter 2019) on one cycle."""

    width: int = setting(int, 256, least=1)
    members: int = setting(int, 3, least=1)
    effort: float = setting(float, 10.0, least=1)  # steps, over the root of the number of rows
    rate: float = setting(float, 6e-3, above=0, below=1)
    decay: float = setting(float, 0.5, least=0, below=1)
    dropout: float = setting(float, 0.1, least=0, below=1)  # of the inputs
    # The share of each label that is spread over all classes.
    smoothing: float = setting(float, 0.02, least=0, below=1)
    seed: int = 0

    def fit(
        self, examples: Examples, start: "NetworkClassifier | None" = None
    ) -> "NetworkClassifier":
        """From random weights, or onwards from `start`, all of whose classes have examples."""
        x = _inputs(examples.blocks)
        classes, labels = np.unique(examples.labels, return_inverse=True)
        sizes = x.shape[1], self.width, (self.width + 1) // 2, len(classes)

        if start:  # what it knows would be shaken by the noise of small batches
            size = LARGEST_BATCH
        else:
            size = int(np.clip(BATCH * len(x) ** 0.5, SMALLEST_BATCH, LARGEST_BATCH))
            # Inputs that lie to one side of 0 make every step lean the same way.
            x -= (centre := x.mean(axis=0))

        def member(number: int) -> Layers:
            rng = np.random.default_rng([self.seed, number])
            layers = start.widened(number, classes) if start else _random_layers(sizes, rng)
            self._descend(layers, x, labels, examples.weights, min(size, 2 * len(x)), rng)
            if not start:
                layers[0][-1] -= centre @ layers[0][:-1]
            return layers

        count = len(start.members) if start else self.members
        return NetworkClassifier(classes, parallel_map(member, range(count)))

    def _descend(
        self, layers: Layers, x: Floats, labels: Integers, weights: Floats, size: int,
        rng: np.random.Generator,
    ) -> None:  # fmt: skip
        """In batches of `size` rows, which are drawn in proportion to their weights."""
        from cellmorph_cli.learn.classifiers.adam import update

        steps = int(self.effort * len(x) ** 0.5)
        count = layers[-1].shape[1]
        targets = np.eye(count, dtype=np.float32) * (1 - self.smoothing) + self.smoothing / count
        # Random numbers cost as much as a step, so each step takes a window of one stock.
        keep = (rng.random((16 * size, x.shape[1])) >= self.dropout) / np.float32(1 - self.dropout)
        means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
        batches = rng.choice(len(x), (steps, size), p=weights / weights.sum())
        for step, batch in enumerate(batches, 1):
            first = rng.integers(15 * size)
            thinned = x[batch] * keep[first : first + size]
            changes = gradients(layers, thinned, targets[labels[batch]])
            rate = self.rate * min(10 * step / steps, (1 - step / (steps + 1)) / 0.9)
            for state in zip(layers, changes, means, squares, strict=True):
                update(*state, step, rate, self.decay)


def _random_layers(sizes: Sequence[int], rng: np.random.Generator) -> Layers:
    return [
        np.float32(1 / np.sqrt(m + 1)) * rng.standard_normal((m + 1, n), np.float32)
        for m, n in pairwise(sizes)
    ]


def _inputs(blocks: Blocks) -> Floats:
    return matrix(blocks).clip(-WIDEST_INPUT, WIDEST_INPUT)


def activations(layers: Layers, x: Floats) -> list[Floats]:
    """The input, each hidden layer's output, and the logits."""
    outputs = [x]
    for layer in layers:
        output = outputs[-1] @ layer[:-1] + layer[-1]
        outputs.append(output if layer is layers[-1] else np.maximum(output, 0, out=output))
    return outputs


def gradients(layers: Layers, x: Floats, targets: Floats) -> Layers:
    """Of the mean cross-entropy, by back-propagation."""
    *inputs, logits = activations(layers, x)
    error = (softmax(logits) - targets) / len(x)
    result: Layers = []
    for layer, given in zip(layers[::-1], inputs[::-1], strict=True):
        result.append(change := np.empty_like(layer))
        np.matmul(given.T, error, out=change[:-1])
        error.sum(axis=0, out=change[-1])
        if given is not x:
            error = (error @ layer[:-1].T) * (given > 0)
    return result[::-1]


@dataclass(frozen=True, eq=False)
class NetworkClassifier:
    classes: Integers
    members: list[Layers]

    def widened(self, member: int, classes: Integers) -> Layers:
        """A copy of a member, with an output that starts neutral for each class that is new."""
        *hidden, last = self.members[member]
        outputs = np.repeat(last.mean(axis=1, keepdims=True), len(classes), axis=1)
        outputs[:, np.searchsorted(classes, self.classes)] = last
        return [*(layer.copy() for layer in hidden), outputs]

    def scores(self, blocks: Blocks) -> Floats:
        x = _inputs(blocks)
        return np.mean([activations(layers, x)[-1] for layers in self.members], axis=0)
