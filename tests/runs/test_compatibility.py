"""Files that the first release wrote. They never change, and each must still be read whole."""

import json
import shutil
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pyarrow as pa

from arrowdiff import runs
from arrowdiff.runs.receipt import parse_receipt
from arrowdiff.runs.recording.environment import hash_text
from tests.runs.kit import FIXTURES

RECEIPT_1 = FIXTURES / "receipt-1.json"
#: Two runs of `record_every_type`, with their kept copies.
STORE_1 = FIXTURES / "store-1"

TYPED = {
    "bool": [True, False],
    "integer": [-(2**63), 10],
    "double": [0.1, -1e-300, 1e21, -0.0, float("nan"), float("inf")],
    "float": pa.array([0.1, 16777216.0], pa.float32()),
    "decimal": [Decimal("-0.50"), Decimal("12345678901234567890.00001")],
    "text": ["", "é東", "true", "1.0", "2024-01-02 03:04:05"],
    "binary": [b"", b"\xff"],
    "date": [date(2024, 1, 2)],
    "naive": pa.array([1, 1704164645123456789], pa.timestamp("ns")),
    "zoned": [datetime(2024, 1, 2, 3, tzinfo=UTC)],
    "time": [time(3, 4, 5, 600)],
    "duration": [timedelta(seconds=90)],
    "interval": [pa.MonthDayNano([1, 2, 3])],
    "uuid": pa.array([UUID(int=7).bytes], pa.uuid()),
    "json": pa.array(['{"b": 1.0, "a": null}'], pa.json_()),
    "list": [[1.5, None], []],
    "struct": [{"b": "x", "a": 1}],
    "map": pa.array([[("b", 1), ("a", 2)]], pa.map_(pa.string(), pa.int8())),
}
TEXTS = {
    "t.csv": 'N,flag,day,code,empty\n1.50,TRUE,2024-01-02,007,\n-2e30,false,,"",\n',
    "t.jsonl": '{"mixed": 1, "nested": {"a": [0.50]}}\n{"mixed": "1"}\n',
    "t.bin": "no table",
    "folder/inner/t.bin": "no table",
}


def record_every_type(amount=1):
    for name, text in TEXTS.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())
    inputs = [name.partition("/")[0] for name in TEXTS]
    with runs.record("job", inputs=inputs, code=[], keep_outputs=True) as run:
        for name, cells in TYPED.items():
            array = pa.array(cells)
            column = pa.concat_arrays([array, pa.nulls(1, array.type)])
            run.input(pa.table({name: column}), name=name)
        run.output(pa.table({"id": [1], "amount": [amount]}), name="totals")


def test_a_receipt_is_read_whole():
    for path in (RECEIPT_1, *STORE_1.glob("*.json")):
        run = runs.load(path)
        assert run.as_json() == json.loads(path.read_bytes())
        assert runs.diff(run, run).differences == ()


def test_a_field_that_a_later_release_adds_is_passed_over():
    data = json.loads(RECEIPT_1.read_text())
    data["execution"]["carbon"] = data["cost"] = 3
    assert parse_receipt(data, "it") == runs.load(RECEIPT_1)


def test_code_and_parameters_have_the_same_hashes():
    Path("job.sql").write_bytes(b"select 1\n")
    with runs.record("job", code="job.sql", params={"pin": 4711}) as run:
        run.node("load", code="select 1")
    stored, made = runs.load(RECEIPT_1), runs.load()
    assert (made.code["hash"], made.code["nodes"]) == (stored.code["hash"], stored.code["nodes"])
    assert made.invocation["parameters"]["pin"] == stored.invocation["parameters"]["pin"]


def test_data_of_every_type_has_the_same_hashes():
    record_every_type()
    stored, made = runs.load("previous", store=STORE_1), runs.load()
    assets = made.inputs["sources"] | made.output["assets"]
    exact = [asset.pop("exact_hash") for asset in assets.values() if "content_hash" in asset]
    assert (made.inputs, made.output) == (stored.inputs, stored.output)
    assert hash_text("".join(exact))[:16] == "3ae5a4b5790cab30"


def test_a_store_gives_the_same_report_and_its_kept_rows(cli):
    shutil.copytree(STORE_1, ".arrowdiff/runs")
    report = json.loads(cli("diff", "--json", "--data", "-k", "id").out)
    (sample,) = report["data"]["samples"]
    assert (sample["left"], sample["right"]) == ({"amount": 1}, {"amount": 2})
    assert "recorded only the content hash" in report["data"]["warnings"][0]
    report["not_compared"] = [
        entry for entry in report["not_compared"] if "exact" not in entry["field"]
    ]
    stored = json.loads((FIXTURES / "runs-diff-1.json").read_bytes())
    for field in ("schema_version", "left", "right", "differences", "warnings"):
        assert report[field] == stored[field]
    for field in ("explanations", "not_compared"):
        for made, kept in zip(report[field], stored[field], strict=True):
            assert made.keys() >= kept.keys()
            assert all(made[key] == kept[key] for key in kept.keys() - {"text", "reason"})
