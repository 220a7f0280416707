"""Rebuild cellmorph_cli/segmentation/network.onnx from pbc/train and munich. Needs PyTorch.

python training/segmentation/fit.py [--steps N] [-o FILE]
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import click
import numpy as np
import torch
from contour import trace
from scenes import Stock, compose, lone_red_cells, source
from torch import nn
from torch.nn import functional

from cellmorph_cli.segmentation.network import WEIGHTS

DATA = Path(os.environ.get("CELLMORPH_DATA", Path(__file__).parents[3] / "shared" / "data"))
WIDTHS = 16, 32, 48, 64
OUTPUTS = 6  # background, red cell, cytoplasm, nucleus, core, log resolution
BATCH = 24
# Grey and two amplified colour differences: better conditioned than RGB.
OPPONENT = torch.tensor([[1.0, 1.0, 1.0], [6.0, -6.0, 0.0], [3.0, 3.0, -6.0]])
TRIED = {"MYO": 300, "EO": 450, "MO": 400, "PLATELET": 300, "LY": 260}  # images; else 180


def gather() -> Stock:
    kinds = defaultdict(list)
    for folder, resolution in (("pbc/train", 0.0986), ("munich", 0.0707)):
        for path in sorted((DATA / folder).glob("*/*.jpg")):
            kinds[path.name.split("_")[0]].append((path, resolution))
    stock = Stock([], [], [])
    for kind, images in kinds.items():
        images = images[: TRIED.get(kind, 180)]
        kept = [traced for image in images if (traced := trace(*image))]
        click.echo(f"{kind}: kept {len(kept)} of {len(images)}", err=True)
        (stock.platelets if kind == "PLATELET" else stock.cells).extend(map(source, kept))
        for traced in kept:
            stock.red_cells.extend(lone_red_cells(traced)[:2])
    return stock


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Network(nn.Module):  # type: ignore[misc]
    """A U-Net. The sides of its pictures are multiples of 16."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleDict()
        for level, width in enumerate(WIDTHS):
            before = WIDTHS[level - 1] if level else 3
            self.layers[f"down{level}"] = layer(before, width, 3 if level else 4, 2)
            self.layers[f"encode{level}"] = layer(width, width)
            if level:
                self.layers[f"up{level - 1}"] = layer(width, before, 1)
                self.layers[f"decode{level - 1}"] = layer(before, before)
        self.head = nn.Conv2d(WIDTHS[0], 4 * OUTPUTS, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for level in range(len(WIDTHS)):
            x = self.layers[f"down{level}"](x).relu_()
            x = self.layers[f"encode{level}"](x).relu_()
            skips.append(x)
        for level in reversed(range(len(WIDTHS) - 1)):
            x = skips[level] + functional.interpolate(self.layers[f"up{level}"](x), scale_factor=2)
            x = self.layers[f"decode{level}"](x).relu_()
        return functional.pixel_shuffle(self.head(x), 2).contiguous()


def export(network: Network, path: Path) -> None:
    """OPPONENT is folded into the first kernel, so the file takes 1 − light as red, green, blue."""
    network = deepcopy(network).eval().requires_grad_(False)
    first = network.layers["down0"][0].weight
    first.copy_(torch.einsum("ocyx,ci->oiyx", first, OPPONENT))
    torch.onnx.export(
        network,
        (torch.zeros(1, 3, 64, 64),),
        path,
        input_names=["absorbed"],
        output_names=["planes"],
        dynamic_axes={name: {2: "height", 3: "width"} for name in ("absorbed", "planes")},
        opset_version=17,
        dynamo=False,
    )


def loss(output: torch.Tensor, labels: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    red, cytoplasm, nucleus, core, unknown = labels.permute(3, 0, 1, 2).contiguous()
    known, cell = 1 - unknown, cytoplasm + nucleus
    logs = output[:, :4].log_softmax(1)
    glass, haem, plasm, nuclear = logs.unbind(1)
    classes = (1 - red - cell) * glass + red * haem + 1.5 * (cytoplasm * plasm + nucleus * nuclear)
    cores = functional.binary_cross_entropy_with_logits(output[:, 4], core, known)
    weight = red + 0.1 * cell + 1e-4
    error = (output[:, 5] - scale[:, None, None]) * weight
    pooled = error.sum((1, 2)) / weight.sum((1, 2))
    overview = 0.25 + (scale > np.log(0.4))  # close-ups show few red cells, and are not asked
    ruler = (overview * (pooled.abs() + error.abs().sum((1, 2)) / weight.sum((1, 2)))).mean()
    return -(classes * known).mean() + 0.5 * cores + 0.2 * ruler


def orthogonal(update: torch.Tensor) -> torch.Tensor:
    """Muon's step (Jordan et al. 2024): singular values near 1, by Newton-Schulz iteration."""
    x = update.reshape(len(update), -1)
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x.reshape(update.shape)


def fit(network: Network, stock: Stock, steps: int, seed: int = 0) -> Iterator[float]:
    """Train in place, yielding each step's loss."""
    rng = np.random.default_rng(seed)
    network.to(memory_format=torch.channels_last)
    kernels = {c.weight: torch.zeros_like(c.weight) for c, _ in network.layers.values()}
    adam = torch.optim.Adam([p for p in network.parameters() if p not in kernels])
    for step in range(steps):
        rate = min((step + 1) / 30, 1, 0.01 + (1 - step / steps) / 0.7)
        light, labels, resolution = (
            torch.from_numpy(np.array(part, np.float32))
            for part in zip(*(compose(stock, rng) for _ in range(BATCH)), strict=True)
        )
        network.zero_grad()
        colours = ((1 - light) @ OPPONENT.T).permute(0, 3, 1, 2)
        value = loss(network(colours), labels, resolution.log())
        value.backward()
        adam.param_groups[0]["lr"] = 0.008 * rate
        adam.step()
        with torch.no_grad():
            for kernel, momentum in kernels.items():
                momentum.mul_(0.9).add_(kernel.grad)
                kernel.mul_(1 - 0.0006 * rate)
                kernel.sub_(orthogonal(kernel.grad + 0.9 * momentum), alpha=0.02 * rate)
        yield value.item()


@click.command(help=__doc__)
@click.option("--steps", default=10000, show_default=True)
@click.option("-o", "output", type=Path, default=WEIGHTS)
def main(steps: int, output: Path) -> None:
    torch.manual_seed(0)
    network = Network()
    for step, value in enumerate(fit(network, gather(), steps)):
        if step % 500 == 0:
            click.echo(f"step {step}: loss {value:.3f}", err=True)
    export(network, output)


if __name__ == "__main__":
    main()
