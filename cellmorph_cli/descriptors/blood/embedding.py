"""What a frozen convolutional network sees in the unmasked cell and its surroundings.

training/blood/finetune.py makes the network. A recipe names it by the hash of its file, so new
weights are a new file beside the old one, and stored recipes keep their meaning.
"""

from pathlib import Path

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.errors import CellmorphError, NewerVersionError
from cellmorph_cli.imaging.networks import session, upright_pose
from cellmorph_cli.imaging.patch import Patch

VERSION = 1
SIDE, PIXEL = 96, 0.23  # of the square that the network reads: pixels, and µm
WIDTH = 256
FOLDER = Path(__file__).with_name("networks")


def names(network: str) -> list[str]:
    if not (FOLDER / f"{network}.onnx").exists():
        raise NewerVersionError(f"this release lacks the network {network}; upgrade cellmorph")
    return [f"unit{number}" for number in range(WIDTH)]


def describe(patch: Patch, network: str) -> Floats:
    """The root of each unit's mean response. Turns by quarters and mirroring change nothing."""
    if patch.scene is None:
        raise CellmorphError("the descriptor 'embedding' needs the leukocyte region step before it")
    square = patch.scene.square(SIDE, PIXEL)
    down, across, transposed = upright_pose(square[..., 1])
    planes = square[::down, ::across].swapaxes(0, int(transposed)).transpose(2, 0, 1)
    rgb = np.ascontiguousarray(planes[None], np.float32)
    [[responses]] = session(FOLDER / f"{network}.onnx").run(None, {"rgb": rgb})
    return np.sqrt(responses)


def trained_on(network: str) -> Integers:
    """60 bits of the hash of each labelled image that the network has seen."""
    with np.load(FOLDER / f"{network}.npz") as stored:
        return stored["trained_on"]
