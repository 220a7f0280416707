from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import command
from cellmorph_cli.report.text import aligned, one_line
from cellmorph_cli.segmentation.methods import METHODS

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases


@command(
    "segment",
    example="cellmorph segment cells/ -o masks --overlay\n"
    "cellmorph segment images/ --truth drawn/ --method otsu",
)
@click.option(
    "-o", "--output", type=click.Path(file_okay=False), metavar="FOLDER",
    help="Where to write the masks, as <image stem>.png.",
)  # fmt: skip
@click.option("--overlay", is_flag=True, help="Also write each image with its outlines drawn.")
@click.option(
    "--method", type=click.Choice(list(METHODS)), default="network", show_default=True,
    help="How to segment. The blood preset uses the default.",
)  # fmt: skip
@click.option(
    "--truth", type=click.Path(exists=True, file_okay=False), metavar="FOLDER",
    help="Print Dice, precision, recall and F-measure against the masks in this folder.",
)  # fmt: skip
@options.jobs_option
@options.database_options()
def segment(
    databases: "Databases", output: str | None, overlay: bool, method: str,
    truth: str | None, jobs: int | None,
) -> None:  # fmt: skip
    """Write a mask of the cell at the centre of each image or box, and print its path.

    A mask has its image's size: 0 background, 128 cytoplasm, 255 nucleus.
    """
    if not output and (overlay or not truth):
        raise click.UsageError("give -o FOLDER" + ("" if overlay else ", or --truth FOLDER"))
    from cellmorph_cli.cells.export import OutputFolder
    from cellmorph_cli.jobs.masks import segment_cells
    from cellmorph_cli.jobs.workers import Workers
    from cellmorph_cli.segmentation.agreement import mean_agreement

    folder, agreements = OutputFolder(output, databases) if output else None, []
    for segmented in segment_cells(databases, Workers(jobs), method, overlay, truth):
        for path in segmented.write(folder) if folder else ():
            print(one_line(path))
        if segmented.agreement:
            agreements.append(segmented.agreement)
    if agreements:
        rows = [
            [region, len(agreements), *(f"{value:.4f}" for value in (*mean, mean.f_measure))]
            for region, mean in mean_agreement(agreements).items()
        ]
        print(
            aligned([["region", "cells", "Dice", "precision", "recall", "F-measure"], *rows], [0])
        )
