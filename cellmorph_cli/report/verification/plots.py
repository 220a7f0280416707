"""A line of the differential, by model and by labels, as two small SVG plots."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cellmorph_cli.cells.xml_writing import legible
from cellmorph_cli.report.verification.by_cell import Figures
from cellmorph_cli.report.verification.sheet import E, Element

SIDE = 150
Span = tuple[float, float]


class Axes(NamedTuple):
    across: Span
    up: Span

    def at(self, x: float, y: float) -> tuple[str, str]:
        (left, right), (bottom, top) = self
        return (
            f"{SIDE * (x - left) / (right - left):.1f}",
            f"{SIDE * (top - y) / (top - bottom):.1f}",
        )

    def line(self, intercept: float, slope: float, kind: str) -> Element:
        (x1, y1), (x2, y2) = (self.at(x, intercept + slope * x) for x in self.across)
        return E.line({"class": kind}, x1=x1, y1=y1, x2=x2, y2=y2)

    def plot(
        self, titles: tuple[str, str], points: Sequence[tuple[float, float, str]], *lines: Element
    ) -> Element:
        side, middle = str(SIDE), SIDE // 2
        frame = E.rect(width=side, height=side)
        clipped = E.svg(*lines, width=side, height=side)
        svg = E.svg(frame, clipped, {"class": "plot"}, viewBox="-42 -8 206 192", role="img")
        svg.set("aria-label", " by ".join(reversed(titles)))
        for step in 0, 0.5, 1:
            x, y = (low + step * (high - low) for low, high in self)
            svg.append(E.text(f"{x:g}", x=self.at(x, y)[0], y=str(SIDE + 13)))
            svg.append(E.text(f"{y:g}", {"class": "end"}, x="-4", y=self.at(x, y)[1], dy="3"))
        svg.append(E.text(titles[0], x=str(middle), y=str(SIDE + 28)))
        svg.append(E.text(titles[1], transform=f"translate(-32 {middle}) rotate(-90)"))
        for x, y, name in points:
            across, down = self.at(x, y)
            svg.append(E.circle(E.title(name), cx=across, cy=down, r="2.5"))
        return svg


def line_plots(line: Figures, slides: Sequence[str]) -> Element:
    """`line` is an entry of `per_line`, with a value for each of the slides."""
    x, y = np.array(line["by_labels"]), np.array(line["by_model"])
    names = [
        f"{s}: {a:.1f}, and by the model {b:.1f}" for s, a, b in zip(slides, x, y, strict=True)
    ]
    span = 0, _rounded_up(max(x.max(), y.max()))
    axes = Axes(span, span)
    fitted = [] if line["slope"] is None else [axes.line(line["intercept"], line["slope"], "fit")]
    points = list(zip(x, y, names, strict=True))
    regression = axes.plot(("labels", "model"), points, axes.line(0, 1, "ideal"), *fitted)

    limits = [line[key] for key in ("limit_low", "limit_high") if line[key] is not None]
    reach = _rounded_up(np.abs([*(y - x), *limits]).max())
    axes = Axes(span, (-reach, reach))
    levels = [axes.line(0, 0, "ideal"), axes.line(line["bias"], 0, "fit")]
    levels += [axes.line(limit, 0, "fit limit") for limit in limits]
    points = list(zip((x + y) / 2, y - x, names, strict=True))
    differences = axes.plot(("mean of the two", "model − labels"), points, *levels)
    return E.div(E.h3(legible(line["name"])), regression, differences, {"class": "pair"})


def _rounded_up(value: float) -> float:
    """The next of 1, 2, 4, 6, 8, 10, 20 and so on."""
    power = 10 ** math.floor(math.log10(max(value, 1)))
    return float(next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= value))
