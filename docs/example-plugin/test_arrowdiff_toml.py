import tomli_w

from arrowdiff_connectors.conformance import SourceConformance


class TestToml(SourceConformance):
    detects_truncation = False

    def write(self, table, folder):
        rows = [{k: v for k, v in row.items() if v is not None} for row in table.to_pylist()]
        path = folder / "table.toml"
        path.write_text(tomli_w.dumps({"row": rows}), encoding="utf-8")
        return path
