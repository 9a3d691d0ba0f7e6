"""Small hard inputs with their right answers, with the sieve on and off."""

import importlib
from pathlib import Path

import pytest

import arrowdiff
from tests.cases import kit

for file in sorted(Path(__file__).parent.glob("*.py")):
    if file.stem not in ("kit", "test_cases"):
        importlib.import_module(f"tests.cases.{file.stem}")


@pytest.mark.parametrize("sieve", [True, False])
@pytest.mark.parametrize("name", kit.REGISTRY)
def test_case(name, sieve, tmp_path_factory):
    case = kit.REGISTRY[name]
    # A neutral name, so that a path in a message cannot supply the refusal's word.
    folder = tmp_path_factory.mktemp("case")
    left, right = case.build(folder)
    files = set(folder.rglob("*"))
    if case.refuse:
        with pytest.raises(arrowdiff.ArrowDiffError, match=f"(?i){case.refuse}"):
            arrowdiff.diff(left, right, key=case.key, sieve=sieve, **case.options).summary()
    else:
        with arrowdiff.diff(left, right, key=case.key, sieve=sieve, **case.options) as d:
            s = d.summary()
            assert (s.n_identical, s.n_different, s.n_left_only, s.n_right_only) == case.expect
            assert case.schema_drift in (None, s.schema_drift)
            rows = d.rows().read_all()
            rows.validate(full=True)
            assert rows.num_rows == sum(case.expect[1:])
            result = d.result(stats=True)
            assert d.cells().read_all().num_rows == sum(c.n_different for c in result.columns)
            assert len(result.samples) == min(20, rows.num_rows)
    assert set(folder.rglob("*")) == files
