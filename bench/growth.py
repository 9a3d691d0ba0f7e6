"""Whether cost keeps in line with the work at ten times the size, for awkward shapes.

Run `python -m bench.growth` in the repository. Each job is a whole process that makes a report.
"""

import argparse
import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from bench.process import run

# It is given both files and the options, and prints its seconds without the imports.
JOB = """
import json, sys, time, arrowdiff.api, pyarrow.parquet
left, right, options = sys.argv[1:]
options, started = json.loads(options), time.perf_counter()
for _ in range(options.pop("times", 1)):
    with arrowdiff.diff(left, right, **options) as comparison:
        result = comparison.result()
        arrowdiff.render(result, "markdown")
print(result.summary.n_total - result.summary.n_identical, time.perf_counter() - started)"""


@dataclass(frozen=True)
class Shape:
    """`table` names a function below. Its right side has `mismatches` rows that differ."""

    table: str
    size: int
    options: dict = field(default_factory=lambda: {"key": "id"})
    mismatches: int = 1


SHAPES = {
    "One key, {:,} times, paired": Shape("one_key", 100_000, {"key": "id", "duplicates": "pair"}),
    "One row, {:,} times, no key": Shape("one_row", 1_000_000, {}, mismatches=2),
    "{:,} columns, 2,000 rows": Shape("wide", 1_000),
    "{:,} columns, 2,000 rows, no key": Shape("wide", 1_000, {}, mismatches=2),
    "8 cells of {:,} bytes": Shape("long_cells", 10**7),
    "{:,} small diffs in one process": Shape("small", 100),
}


def one_key(size, changed):
    import numpy as np

    values = np.random.default_rng(changed).permutation(size)
    return {"id": np.zeros(size, int), "v": np.where(values, values, -changed)}


def one_row(size, changed):
    return {"id": [0] * size, "v": [changed] + [0] * (size - 1)}


def wide(size, changed):
    import numpy as np

    ids = np.arange(2_000)
    return {"id": ids} | {
        f"c{n}": ids * n + np.where(ids == 7, changed, 0) for n in range(size - 1)
    }


def long_cells(size, changed):
    endings = ["y" if changed and n == 3 else "x" for n in range(8)]
    return {"id": range(8), "v": [str(n) * (size - 1) + endings[n] for n in range(8)]}


def small(_size, changed):
    return one_row(100, changed) | {"id": range(100)}


def write(table: str, size: int, changed: int, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = pa.table(globals()[table](size, changed))
    group = 1 if table == "long_cells" else 1 << 17
    pq.write_table(rows, path, group, compression="zstd", write_statistics=False)


def measure(shape: Shape, size: int, folder: Path) -> tuple[float, float]:
    sides = [folder / "left.parquet", folder / "right.parquet"]
    with ProcessPoolExecutor(1) as apart:
        list(apart.map(write, [shape.table] * 2, [size] * 2, (0, 1), sides))
    options = shape.options | ({"times": size} if shape.table == "small" else {})
    done = run(sys.executable, "-c", JOB, *sides, json.dumps(options))
    if done.failed or int(done.output.split()[0]) != shape.mismatches:
        sys.exit(f"{shape.table} at {size:,} gave {done.output.strip() or 'no answer'}")
    return float(done.output.split()[1]), done.megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a factor for every size")
    scale = parser.parse_args().scale
    print("| Shape | At a tenth | At that size | Times as long |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in SHAPES.items():
            size = int(shape.size * scale)
            usual, tenfold = (measure(shape, n, Path(folder)) for n in (size, 10 * size))
            cells = [f"{seconds:.2f} s, {peak:,.0f} MB" for seconds, peak in (usual, tenfold)]
            row = [name.format(10 * size), *cells, f"{tenfold[0] / usual[0]:.1f}"]
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
