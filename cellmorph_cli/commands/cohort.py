import json
from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import command

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases

FILE = click.Path(readable=False)


@command(
    "cohort",
    example="cellmorph cohort archive.data --outcomes diagnoses.csv --report cohort.html\n"
    "cellmorph cohort archive.data --outcomes diagnoses.csv -o apl.model\n"
    "cellmorph cohort new/Patient_7 -l apl.model",
)
@click.option(
    "--outcomes", "table", type=FILE, metavar="FILE.csv",
    help="A table with a column of patients and a column of their outcomes.",
)  # fmt: skip
@click.option("--column", metavar="NAME", help="The outcomes' column, if that is not plain.")
@click.option("--patient-column", metavar="NAME", help="The patients' column, likewise.")
@click.option(
    "--positive", metavar="OUTCOME",
    help="Which of two outcomes the score and the sensitivity are for.  [default: the rarer]",
)  # fmt: skip
@click.option(
    "-f",
    "--folds",
    type=click.IntRange(min=2),
    metavar="N",
    help="Folds of patients.  [default: 5]",
)
@click.option(
    "--repeats", type=click.IntRange(1, 1000), metavar="N",
    help="Cross-validate so many times, in other folds.  [default: 10]",
)  # fmt: skip
@click.option(
    "--seed", type=click.IntRange(min=0), metavar="N", help="For the folds.  [default: 0]"
)
@click.option(
    "--cell-model", type=FILE, metavar="MODEL",
    help="Pool the cells by this model's guesses.  [default: the built-in one]",
)  # fmt: skip
@click.option(
    "-o", "--output", type=FILE, metavar="MODEL", help="Save a model of all the patients."
)
@click.option("-l", "--model", type=FILE, metavar="MODEL", help="Score by a model that -o saved.")
@click.option(
    "--report", type=FILE, metavar="PAGE.html",
    help="Write a page with the ROC curve and the cells that speak most for each outcome.",
)  # fmt: skip
@options.json_option
@options.jobs_option
@options.database_options()
def cohort(
    databases: "Databases", table: str | None, column: str | None, patient_column: str | None,
    positive: str | None, cell_model: str | None, output: str | None, model: str | None,
    report: str | None, as_json: bool, jobs: int | None, **splitting: int | None,
) -> None:  # fmt: skip
    """Classify patients by their cells, from a table of outcomes. Cells need no labels.

    DB may be a feature file. It prints each patient's cross-validated score, and the AUC. With -l
    it scores new patients, and with --outcomes as well it tests the model on them.
    """
    plan = {name: value for name, value in splitting.items() if value is not None}
    if not (table or model):
        raise click.UsageError("give --outcomes FILE.csv to learn, or -l MODEL to score")
    if model and (plan or positive or cell_model or output):
        raise click.UsageError(
            "-f, --repeats, --seed, --positive, --cell-model and -o do not apply with -l"
        )
    if (column or patient_column) and not table:
        raise click.UsageError("--column and --patient-column need --outcomes")
    from cellmorph_cli.files import PAGE, check_outputs
    from cellmorph_cli.jobs.sources import open_sources
    from cellmorph_cli.jobs.study.cohort import Plan, learn_cohort, score_cohort
    from cellmorph_cli.jobs.study.outcomes import read_outcomes
    from cellmorph_cli.jobs.study.patients import patients_cells
    from cellmorph_cli.jobs.workers import Workers
    from cellmorph_cli.learn.parallel import use_threads
    from cellmorph_cli.report.study.cohort_summary import cohort_record, cohort_text
    from cellmorph_cli.storage.cohort_model import check_cohort_output, load_cohort_model

    use_threads(jobs)
    inputs = table, model, cell_model, *map(str, databases.sources)
    check_outputs([(output, None), (report, PAGE)], inputs)
    if output:
        check_cohort_output(output)
    saved, workers = load_cohort_model(model) if model else None, Workers(jobs)
    with open_sources(databases) as sources:
        cells = patients_cells(sources)
        patients = {str(cell.patient) for cell in cells}
        outcomes = read_outcomes(table, patients, column, patient_column) if table else None
        if saved:
            study = score_cohort(sources, cells, saved, outcomes, workers, bool(report))
        else:
            assert outcomes
            study = learn_cohort(
                sources, cells, outcomes, Plan(**plan), workers, positive, cell_model, bool(report)
            )
    if output:
        study.model.save(output)
    record = cohort_record(study)
    if report:
        from cellmorph_cli.report.study.cohort_page import write_cohort_page

        write_cohort_page(report, study, record)
    click.echo(json.dumps(record) if as_json else cohort_text(record))
