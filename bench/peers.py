"""Whole commands beside the fastest peers, compara and venn, which are compiled programs.

Run `python -m bench.peers` in the repository, and with `--scale 10` for ten times the rows. It
installs the peers in an environment of their own, and fails unless all who finish count alike.
"""

import argparse
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench import process
from bench.pairs import apart
from bench.workloads import KEY, path_of

#: The changed, the lost and the new rows.
Counts = tuple[int, int, int]

WORKLOADS = {
    "Parquet against a copy": ("left", "copy"),
    "A rerun": ("left", "rerun"),
    "Parquet, ordered": ("left", "right"),
    "Parquet, shuffled": ("left", "shuffled"),
    "CSV, ordered": ("left.csv", "right.csv"),
    "CSV, shuffled": ("left.csv", "shuffled.csv"),
    "JSON Lines, ordered": ("left_half.jsonl", "right_half.jsonl"),
}


class Contender(NamedTuple):
    command: Callable[[Path, Path], list[object]]
    counts: Callable[[str], Counts]


def _our_counts(output: str) -> Counts:
    verdict = " ".join(output.partition("\n\n")[0].split()).replace(",", "")
    assert verdict.startswith("The tables"), verdict
    phrases = ("changed", "(?:is|are) only on the left", "(?:is|are) only on the right")
    found = (re.search(rf"(\d+) rows? {phrase}", verdict) for phrase in phrases)
    changed, lost, new = (int(match[1]) if match else 0 for match in found)
    return changed, lost, new


def _counts_in(data: dict) -> Counts:
    return data["changed"], data["removed"], data["added"]


def contenders(with_peers: bool) -> dict[str, Contender]:
    key = ",".join(KEY)
    ours = Path(sys.executable).with_name("arrowdiff")
    found = {"arrowdiff": Contender(lambda *sides: [ours, *sides, "-k", key], _our_counts)}
    if with_peers:
        programs = process.peer_python("compara", "venn-bin").parent
        compara = [programs / "compara", "compare", "-k", key, "--json", "-"]
        found["compara"] = Contender(
            lambda *sides: [*compara, *sides], lambda text: _counts_in(json.loads(text)["counts"])
        )
        found["venn"] = Contender(
            lambda *sides: [programs / "venn", *sides, "--key", key, "--format", "json"],
            lambda text: _counts_in(json.loads(text)),
        )
    return found


def row(name: str, sides: list[Path], among: dict[str, Contender], arguments) -> str:
    runs: dict[str, list[process.Run]] = {contender: [] for contender in among}
    answers = set()
    for _ in range(arguments.repeats):
        for contender, (command, counts) in among.items():
            done = process.run(*command(*sides), most_seconds=arguments.patience)
            # A peer exits with 1 when the tables differ, and prints nothing if it is stopped.
            if done.output:
                runs[contender].append(done)
                answers.add(counts(done.output))
    if len(answers) != 1 or len(runs["arrowdiff"]) < arguments.repeats:
        sys.exit(f"on {name!r}, the counts are {answers}")
    seconds = {who: median(run.seconds for run in own) for who, own in runs.items() if own}
    cells = [
        f"{seconds[who]:.2f} s, {max(run.megabytes for run in own):,.0f} MB" if own else "no answer"
        for who, own in runs.items()
    ]
    if "compara" in seconds:
        cells.append(f"{seconds['arrowdiff'] / seconds['compara']:.2f}")
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"of: {'; '.join(WORKLOADS)}")
    parser.add_argument("--scale", type=float, default=1, help="TPC-H scale; 1 is 6M rows")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--patience", type=float, default=300, help="seconds for one command")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / ".data")
    arguments = parser.parse_args()
    among = contenders(not arguments.no_peers)
    headers = ["Workload", *among, *(["Our time over compara's"] if "compara" in among else [])]
    print(f"| {' | '.join(headers)} |\n{'|---' * len(headers)}|")
    for name in arguments.names or WORKLOADS:
        sides = [apart(path_of, file, arguments.data, arguments.scale) for file in WORKLOADS[name]]
        print(row(name, sides, among, arguments), flush=True)


if __name__ == "__main__":
    main()
