"""Run arrowdiff beside hand SQL and its peers, check that all agree, and print a table.

`python -m bench` in the repository runs everything. It needs the `bench` extra.
"""

import argparse
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from bench.process import Run, peer_python, run
from bench.workloads import WORKLOADS, Workload, path_of

HERE = Path(__file__).parent
PEERS = ("polars", "diffly", "datacompy")


def generated(names: list[str], folder: Path, scale: float) -> list[str]:
    with ProcessPoolExecutor(1) as apart:
        return [str(apart.submit(path_of, name, folder, scale).result()) for name in names]


def measure(workload: Workload, args: argparse.Namespace) -> dict[str, list[Run]]:
    """Contenders take turns, so that a machine that slows down slows them all."""
    sides = generated([workload.left, workload.right], args.data, args.scale * workload.scale)
    job = json.dumps([*sides, workload.key, workload.options])
    own = ["reading", "arrowdiff", "hand SQL"]
    runs: dict[str, list[Run]] = {name: [] for name in own}
    for _ in range(args.repeats if workload.scale == 1 else 1):
        for name in own:
            runs[name].append(run(sys.executable, HERE / "contenders.py", name, job))
    if args.peers and workload.with_peers:
        for name in PEERS if workload.key else PEERS[:1]:
            command = peer_python(*PEERS), HERE / "contenders.py", name, job
            runs[name] = [run(*command, most_seconds=args.patience)]
    return runs


def figures(runs: list[Run], expected: dict | None) -> dict | str:
    for attempt in runs:
        if attempt.failed:
            return f"no answer in {attempt.seconds:.0f} s"
    answers = [json.loads(attempt.output) for attempt in runs]
    if any(expected not in (None, answer["found"]) for answer in answers):
        return "disagrees"
    firsts = [
        (a["first"] or attempt.started) - attempt.started
        for a, attempt in zip(answers, runs, strict=True)
    ]
    return {
        "seconds": round(median(attempt.seconds for attempt in runs), 2),
        "megabytes": round(max(attempt.megabytes for attempt in runs)),
        "disk_megabytes": round(max(attempt.disk_megabytes for attempt in runs)),
        "first_batch": round(median(firsts), 2),
    }


def cell(found: dict | str | None) -> str:
    if isinstance(found, dict):
        return f"{found['seconds']:.1f} s, {found['megabytes']:,} MB"
    return found or ""


def report(name: str, results: dict) -> None:
    own, hand = results["arrowdiff"], results["hand SQL"]
    speed = f"{hand['seconds'] / own['seconds']:.2f}" if isinstance(hand, dict) else ""
    row = [name, cell(own), cell(hand), speed, f"{own['first_batch']:.2f} s"]
    row += [f"{own['disk_megabytes']:,} MB"]
    row += [cell(results.get(name)) for name in ("reading", *PEERS)]
    print("|", " | ".join(row), "|", flush=True)


def start_up(args: argparse.Namespace) -> None:
    files = generated(["left_tiny.csv", "right_tiny.csv"], args.data, args.scale)
    diff = [sys.executable, "-m", "arrowdiff", *files, "-k", "l_orderkey,l_linenumber"]
    imports = [sys.executable, "-c", "import duckdb, pyarrow"]
    pairs = [(run(*diff), run(*imports)) for _ in range(3 * args.repeats)]
    assert not any(attempt.failed for pair in pairs for attempt in pair)
    own, bare = (median(pair[n].seconds for pair in pairs) for n in (0, 1))
    print(f"\nTwo 100-row files: {own:.2f} s, {own / bare:.2f} times importing duckdb and pyarrow")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"of: {'; '.join(WORKLOADS)}")
    parser.add_argument("--scale", type=float, default=1, help="TPC-H scale; 1 is 6M rows")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--patience", type=float, default=300, help="a peer's most seconds")
    parser.add_argument("--data", type=Path, default=HERE / ".data", help="where inputs are kept")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    parser.add_argument("--chart", type=Path, help="also draw them into this SVG file")
    args = parser.parse_args()
    if unknown := set(args.names) - set(WORKLOADS):
        parser.error(f"there is no workload {unknown.pop()!r}")

    headings = ["Workload", "arrowdiff", "Hand SQL", "Times as fast", "First batch"]
    headings += ["Temporary disk", "Only reading", *PEERS]
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    everything = {}
    for name in args.names or WORKLOADS:
        runs = measure(WORKLOADS[name], args)
        if runs["arrowdiff"][0].failed:
            sys.exit(f"arrowdiff failed on {name}")
        expected = json.loads(runs["arrowdiff"][0].output)["found"]
        everything[name] = {
            who: figures(its, None if who == "reading" else expected) for who, its in runs.items()
        }
        report(name, everything[name])
    if not args.names:
        start_up(args)
    if args.json:
        args.json.write_text(json.dumps(everything, indent=1))
    if args.chart:
        from bench.chart import draw

        draw(everything, args.chart)
    if any("disagrees" in results.values() for results in everything.values()):
        sys.exit("the contenders did not all find the same rows")


if __name__ == "__main__":
    main()
