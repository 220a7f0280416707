"""Step 2 of `make model`: fine-tune the network of the `embedding` descriptor.

It resumes where it was stopped.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import onnx
import torch
from resnet import pretrained
from sources import (
    CLASSES,
    NEWEST_NETWORK,
    SIMULATED,
    WORK,
    blurring_of,
    cells_of,
    draw_shares,
    on_all_cores,
)
from torch import Tensor, nn

from cellmorph_cli.arrays import Bytes
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.images import read_cell_image
from cellmorph_cli.descriptors.blood.embedding import FOLDER, PIXEL, SIDE, WIDTH
from cellmorph_cli.imaging.preparation.scene_variation import varied
from cellmorph_cli.imaging.scene import ROOM_TO_TURN
from cellmorph_cli.segmentation.leukocyte import cut
from cellmorph_cli.storage.model import digests


class Stage(NamedTuple):
    name: str
    sources: tuple[str, ...]
    steps: int
    rate: float  # at its peak
    narrow_steps: int = 0  # the first ones see only the middle of the square, in half the time


# The first stage leaves `bcisc` out, so that it can stand for a microscope that was never seen.
STAGES = (
    Stage("without-bcisc", ("pbc", "munich", "marrow", SIMULATED), 15000, 1.5e-3, 7500),
    Stage("finished", ("pbc", "munich", "marrow", "bcisc", SIMULATED), 1000, 3e-4),
)
NARROW_SIDE = 64
BATCH, DECAY, SMOOTHING = 32, 0.05, 0.05
AS_STORED = 0.25  # the share of PBC's pictures that are only turned by quarters and mirrored
STEPS_BETWEEN_SAVES = 100
HAS_BFLOAT16 = torch.cpu.get_capabilities().get("avx512_bf16", False)  # nearly twice as fast


def wide_square(cell: Cell) -> Bytes:
    scene = cut(read_cell_image(cell), cell.box, cell.resolution).scene
    assert scene
    return scene.square(round(ROOM_TO_TURN * SIDE), PIXEL)


def squares_of(source: str) -> Bytes:
    path = WORK / f"{source}-squares.npy"
    if not path.exists():
        np.save(draft := WORK / "draft.npy", list(on_all_cores(wide_square, cells_of(source))))
        os.replace(draft, path)
    return np.load(path, mmap_mode="r")


def seen_anew(
    square: Bytes, source: str, label: int | None, side: int, rng: np.random.Generator
) -> Bytes:
    if source == "pbc" and rng.random() < AS_STORED:
        margin = (len(square) - side) // 2
        middle = square[margin:-margin, margin:-margin]
        return np.rot90(middle, int(rng.integers(4)))[:: rng.choice((-1, 1))]
    remoteness = min(rng.uniform(0, 1.4), 1.0)
    optics = blurring_of(label) * remoteness * min(rng.uniform(0, 2.5), 1.0)
    return varied(square, PIXEL, side, rng, remoteness, optics)


def batches(stage: Stage, first: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Pictures and their classes, the same for each step however often the run is resumed."""
    stock = [
        (square, source, cell.label)
        for source in stage.sources
        for square, cell in zip(squares_of(source), cells_of(source), strict=True)
    ]
    classes = np.searchsorted(CLASSES, [label or 0 for _, _, label in stock])
    shares = np.concatenate([draw_shares(source) for source in stage.sources])
    for step in count(first):
        rng = np.random.default_rng([len(stage.sources), step])
        drawn = rng.choice(len(stock), BATCH, p=shares / shares.sum())
        side = NARROW_SIDE if step <= stage.narrow_steps else SIDE
        rgb = np.array([seen_anew(*stock[int(place)], side, rng) for place in drawn])
        yield torch.from_numpy(rgb).permute(0, 3, 1, 2).float(), torch.from_numpy(classes[drawn])


def train(network: nn.Module, stage: Stage) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=DECAY, fused=True)
    checkpoint, done, losses = WORK / f"{stage.name}.pt", 0, []
    if checkpoint.exists():
        done, weights, moments = torch.load(checkpoint)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    steps = range(done + 1, stage.steps + 1)
    for step, (rgb, wanted) in zip(steps, batches(stage, done + 1), strict=False):
        pace = min(step / 100, 1, 1.4 * (1 - step / stage.steps))
        optimiser.param_groups[0]["lr"] = stage.rate * pace
        with torch.autocast("cpu", enabled=HAS_BFLOAT16):
            loss = nn.functional.cross_entropy(network(rgb), wanted, label_smoothing=SMOOTHING)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        if step % STEPS_BETWEEN_SAVES == 0:
            print(f"{stage.name}, step {step}: loss {np.mean(losses[-STEPS_BETWEEN_SAVES:]):.3f}")
            torch.save((step, network.state_dict(), optimiser.state_dict()), WORK / "draft.pt")
            os.replace(WORK / "draft.pt", checkpoint)


def finetuned(stages: Sequence[Stage]) -> nn.Sequential:
    """The embedding, followed by the layers that it was trained with."""
    torch.manual_seed(0)
    network = nn.Sequential(pretrained(), nn.Dropout(0.1), nn.Linear(WIDTH, len(CLASSES)))
    network.to(memory_format=torch.channels_last)
    for stage in stages:
        train(network, stage)
    return network.eval()


def export(embedding: nn.Module, stage: Stage) -> str:
    """Write the network beside the descriptor, with its weights as float16. Returns its name."""
    draft = WORK / "draft.onnx"
    example = (torch.zeros(1, 3, SIDE, SIDE),)
    torch.onnx.export(
        embedding, example, draft, input_names=["rgb"], opset_version=17, dynamo=False
    )
    model = onnx.load(draft)
    for weights in model.graph.initializer:
        name, values = weights.name, onnx.numpy_helper.to_array(weights)
        weights.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
        widen = onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
        model.graph.node.insert(0, widen)
    content = model.SerializeToString()
    name = hashlib.sha256(content).hexdigest()[:16]
    (FOLDER / f"{name}.onnx").write_bytes(content)
    cells = [cell for source in stage.sources if source != SIMULATED for cell in cells_of(source)]
    np.savez(FOLDER / f"{name}.npz", trained_on=np.unique(digests(cells)[:, 0]))
    return name


if __name__ == "__main__":
    NEWEST_NETWORK.write_text(export(finetuned(STAGES)[0], STAGES[-1]))
