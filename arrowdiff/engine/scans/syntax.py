"""A SQL expression as DuckDB's syntax tree."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from arrowdiff.engine.equality import literal
from arrowdiff.engine.resources.workspace import Workspace

Node = dict[str, Any]


def parsed(expression: str, workspace: Workspace) -> Node:
    return next(nodes(_statement(expression, workspace)))


def written(node: Node, workspace: Workspace) -> str:
    statement = _statement("NULL", workspace)
    statement["statements"][0]["node"]["select_list"] = [node]
    sql = workspace.query(f"SELECT json_deserialize_sql({literal(json.dumps(statement))})")
    return sql[0][0].as_py().removeprefix("SELECT ")


def _statement(expression: str, workspace: Workspace) -> Node:
    sql = f"SELECT json_serialize_sql({literal(f'SELECT {expression}')})::VARCHAR"
    return json.loads(workspace.query(sql)[0][0].as_py())


def nodes(tree: Any) -> Iterator[Node]:
    """Every expression in the tree."""
    if isinstance(tree, dict) and "class" in tree:
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(child)


def column_names(among: Iterable[Node]) -> list[str]:
    return [node["column_names"][0] for node in among if node["class"] == "COLUMN_REF"]


def conjuncts(node: Node) -> list[Node]:
    """The conditions that must all hold."""
    if node["type"] != "CONJUNCTION_AND":
        return [node]
    return [test for child in node["children"] for test in conjuncts(child)]
