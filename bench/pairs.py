"""Jobs that are timed in turns, each a whole process, and printed beside their baseline."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from bench import process
from bench.relay import Link
from bench.workloads import KEY, path_of

# Each job prints its answer, and the seconds after its imports.
_JOB = """
import json, sys, time
{imports}
left, right, options = json.loads(sys.argv[1])
began = time.{clock}()
{body}
print(json.dumps([answer, time.{clock}() - began]))"""
IMPORTS = "import arrowdiff.comparison, arrowdiff_connectors, duckdb, numpy, pyarrow.parquet"
DIFF = """
with arrowdiff.diff(left, right, **options) as d:
    answer = sum(batch.num_rows for batch in d.rows())"""


class Job(NamedTuple):
    left: object
    right: object
    options: Mapping[str, Any] = {"key": KEY}
    body: str = DIFF
    python: object = sys.executable
    imports: str = IMPORTS
    #: `process_time` counts the processor's seconds, in all threads.
    clock: str = "perf_counter"


class Bench(NamedTuple):
    data: Path
    scratch: Path
    scale: float
    repeats: int

    def file(self, name: str) -> Path:
        return apart(path_of, name, self.data, self.scale)

    def compare(
        self, title: str, jobs: Mapping[str, Job], link: Link | None = None, agree: bool = True
    ) -> None:
        """The first job is the baseline. Over a link, each runs once."""
        runs: dict[str, list[tuple[float, float, Any, str]]] = {name: [] for name in jobs}
        for _ in range(1 if link else self.repeats):
            for name, job in jobs.items():
                runs[name].append(_run(job, link))
        seconds = {name: median(run[0] for run in repeats) for name, repeats in runs.items()}
        for name, repeats in runs.items():
            ratio = seconds[name] / next(iter(seconds.values()))
            peak = max(run[1] for run in repeats)
            cells = title, name, f"{seconds[name]:.2f} s", f"{ratio:.2f}", f"{peak:,.0f} MB"
            print("|", " | ".join([*cells, repeats[0][3], str(repeats[0][2])]), "|", flush=True)
        if agree and len({run[2] for repeats in runs.values() for run in repeats}) > 1:
            sys.exit(f"the jobs of {title!r} disagree")


def _run(job: Job, link: Link | None) -> tuple[float, float, Any, str]:
    if link:
        link.bytes = link.requests = 0
    given = json.dumps([job.left, job.right, job.options], default=str)
    done = process.run(job.python, "-c", _JOB.format(**job._asdict()), given)
    if done.failed:
        sys.exit(f"a job on {job.left} failed")
    answer, seconds = json.loads(done.output)
    traffic = f"{link.bytes / 1e6:,.2f} MB" if link else ""
    traffic += f", {link.requests} requests" if link and link.requests else ""
    return seconds, done.megabytes, answer, traffic


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    """In another process, since a child's peak memory starts at its parent's size."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def main(description: str | None, *rows: Callable[[Bench], None]) -> None:
    named = {row.__name__: row for row in rows}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar="JOB", help=f"of: {', '.join(named)}")
    parser.add_argument("--scale", type=float, default=1, help="TPC-H scale; 1 is 6M rows")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / ".data")
    args = parser.parse_args()
    if unknown := set(args.names) - set(named):
        parser.error(f"there is no job {unknown.pop()!r}")
    print("| Job | Way | Time | Ratio | Peak memory | Traffic | Answer |\n" + "|---" * 7 + "|")
    for name in args.names or named:
        with tempfile.TemporaryDirectory() as scratch:
            named[name](Bench(args.data, Path(scratch), args.scale, args.repeats))
