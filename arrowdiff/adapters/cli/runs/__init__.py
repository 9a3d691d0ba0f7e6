"""`arrowdiff runs`."""

import click

from arrowdiff.adapters.cli.runs import reading, writing


@click.group(
    commands=[
        writing.record,
        writing.import_,
        reading.list_,
        reading.show,
        reading.diff,
        reading.serve,
    ]
)
def runs() -> None:
    """Record runs of a pipeline, and tell why two of them differ.

    \b
      arrowdiff runs record --input orders.csv --output totals.parquet -- python job.py
      arrowdiff runs diff previous latest
    """
