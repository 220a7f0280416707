from typing import Any

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import Command, command

SIDES = ("left", "top", "width", "height")


class OrderedCommand(Command):
    """Passes `order`, the options' names as they were given, which click otherwise forgets."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        rest = super().parse_args(ctx, args)
        ctx.params["order"] = [parameter.name for parameter in given]
        return rest


def _side(flag: str, name: str) -> options.Decorator:
    return click.option(
        flag, name, type=int, multiple=True, metavar=name.upper(), help=f"The box's {name}."
    )


@command(
    "jpeg-genfeature",
    cls=OrderedCommand,
    context_settings={"help_option_names": ["-?", "--help"]},
    example="jpeg-genfeature -i a.jpg -x 100 -y 101 -w 160 -h 160 -i b.jpg -o cells.feat",
)
@click.option(
    "-i", "image", type=click.Path(readable=False), multiple=True, required=True, metavar="IMAGE",
    help="An image of a cell. Repeat it for more.",
)  # fmt: skip
@_side("-x", "left")
@_side("-y", "top")
@_side("-w", "width")
@_side("-h", "height")
@click.option(
    "-o", "--output", type=click.Path(readable=False), required=True, metavar="OUT.feat",
    help="The feature file to write.",
)  # fmt: skip
@options.recipe_options
@options.resolution_option
@options.jobs_option
def jpeg_genfeature(
    order: list[str], output: str, preset: str | None, descriptors: list[str],
    resolution: float | None, jobs: int | None, **given: tuple[Any, ...],
) -> None:  # fmt: skip
    """Extract the features of single images, for `predict -f`.

    A box belongs to the -i before it, and has all four values or none. Pixels count from 0.
    """
    crops = _crops(order, given)
    from cellmorph_cli.cells.formats.listing import Listing
    from cellmorph_cli.cells.trees import Places
    from cellmorph_cli.imaging.box import Box
    from cellmorph_cli.jobs.batch import Batch
    from cellmorph_cli.jobs.workers import Workers

    places = Places()
    cells = [
        places.cell(image)._replace(box=Box(**sides) if sides else None, resolution=resolution)
        for image, sides in crops
    ]
    batch = Batch(output, preset, descriptors, afresh=True, workers=Workers(jobs))
    batch.run(lambda: Listing(cells), given["image"])


def _crops(order: list[str], given: dict[str, tuple[Any, ...]]) -> list[tuple[str, dict[str, int]]]:
    values = {name: iter(repeats) for name, repeats in given.items()}
    crops: list[tuple[str, dict[str, int]]] = []
    for name in order:
        if name == "image":
            crops.append((next(values[name]), {}))
        elif name in SIDES:
            if not crops or name in crops[-1][1]:
                raise click.UsageError("each box follows its own -i IMAGE")
            crops[-1][1][name] = next(values[name])
    for image, sides in crops:
        if 0 < len(sides) < len(SIDES):
            raise click.UsageError(f"the box of {image} needs all of -x, -y, -w and -h")
    return crops
