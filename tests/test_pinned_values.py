"""Each version of each descriptor keeps its values. Other values need a new version.

A pin in stored/descriptors.json is never changed. It may give the `parameters` to describe with.
"""

import json
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cellmorph_cli.imaging.patch import CYTOPLASM, NUCLEUS
from cellmorph_cli.imaging.scene import Scene
from cellmorph_cli.imaging.tissue import TissuePatch, Tones
from cellmorph_cli.recipes.steps import DESCRIPTORS, EARLIER, module_of

PINS = json.loads((Path(__file__).parent / "stored/descriptors.json").read_text())


def mottled_cell():
    y, x = np.mgrid[-48:48, -52:52]
    mask = np.zeros(y.shape, np.uint8)
    mask[np.hypot(x, 1.1 * y) < 40] = CYTOPLASM
    mask[(np.hypot(x - 12, y - 5) < 16) | (np.hypot(x + 13, y + 9) < 13)] = NUCLEUS
    colours = np.array([[240, 225, 215], [205, 165, 195], [95, 50, 135]])
    waves = 14 * np.sin(x / 2.3 + y**2 / 170) * np.cos(y / 3.1) + (x * 7 + y * y * 3) % 11
    rgb = colours[mask // 127] + waves[..., None] * [0.6, 1, 0.8]
    # Only the descriptors of tissue read the tones and the clearance.
    tones = Tones(np.tile(np.linspace(0, 1, 256) ** 2, (3, 1)))
    rgb = rgb.clip(0, 255).astype(np.uint8)
    scene = Scene(Image.fromarray(rgb), (50, 47), 0.15, np.float32(colours[0]))
    return TissuePatch(rgb, 0.15, mask, scene, tones=tones, clearance=60)


def pin_of(module, parameters):
    """The values are summed under three patterns of weights, so a change in any of them shows."""
    values = np.asarray(module.describe(mottled_cell(), **parameters), float).ravel()
    weights = 1 + np.cos(np.outer([1, 2.3, 0.37], np.arange(len(values))))
    names = zlib.crc32(" ".join(module.names(**parameters)).encode())
    return {"names": names, "values": len(values), "sums": (weights @ np.arcsinh(values)).tolist()}


@pytest.mark.parametrize("step", PINS)
def test_a_descriptor_gives_its_pinned_values(step, monkeypatch):
    # NumPy orders ties as suits the processor, and that moves a lobe's area by a few pixels.
    monkeypatch.setattr(np, "argsort", partial(np.argsort, kind="stable"))
    name, version = step.split()
    pinned = dict(PINS[step])
    found = pin_of(module_of(name, int(version)), pinned.pop("parameters", {}))
    assert found == pinned | {"sums": pytest.approx(pinned["sums"], rel=2e-4)}


def test_every_version_of_every_descriptor_is_pinned():
    steps = [(name, module_of(name).VERSION) for name in DESCRIPTORS]
    steps += [step for step in EARLIER if step[0] in DESCRIPTORS]
    assert {f"{name} {version}" for name, version in steps} == PINS.keys()
