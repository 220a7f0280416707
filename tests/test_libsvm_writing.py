"""The quick writer of libSVM text gives what `%.9g` gives."""

import numpy as np
import pytest

from cellmorph_cli.storage.libsvm_writing import libsvm_text


def plainly(labels, x):
    return "".join(
        f"{label}{''.join(f' {n}:{v:.9g}' for n, v in enumerate(row, 1) if v)}\n"
        for label, row in zip(labels, x.tolist(), strict=True)
    )


rng = np.random.default_rng(0)
POWERS = np.float32(10.0 ** np.arange(-7, 12))
VALUES = {
    "any bits": rng.integers(0, 0x7F000000, 20_000, np.uint32).view(np.float32),
    "usual sizes": np.float32(10 ** rng.uniform(-5, 5, 50_000)),
    "beside powers of ten": (POWERS.view(np.int32) + np.arange(-5, 5, dtype="i4")[:, None]).view(
        "f4"
    ),
    "ties and short decimals": np.arange(20_000, dtype=np.float32) / 2 ** np.float32([[0], [13]]),
}


@pytest.mark.parametrize("kind", VALUES)
def test_every_value_has_its_nine_digits(kind):
    x = VALUES[kind].reshape(10, -1)
    x = x * rng.choice(np.float32([1, 1, -1, 0]), x.shape)
    assert libsvm_text(range(-1, 9), x) == plainly(range(-1, 9), x)


def test_a_row_of_zeros_is_its_label_and_an_index_may_be_long():
    x = np.zeros((3, 10**6), np.float32)
    x[1, [0, -1]] = -0.5, 120
    assert libsvm_text([1, 2, 3], x) == "1\n2 1:-0.5 1000000:120\n3\n"
    assert libsvm_text([7], x[:1, :4]) == "7\n"
