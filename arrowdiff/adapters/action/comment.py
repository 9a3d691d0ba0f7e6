"""Keeping a report as one comment on a pull request."""

import itertools
import json
import os
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

_PAGE_SIZE = 100
_TIMEOUT_SECONDS = 30


def keep_comment(token: str, pull_request: int, name: str, markdown: str) -> None:
    """Update our comment of that name, or write it."""
    marker = f"<!-- arrowdiff:{name} -->\n"
    issues = f"repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    thread = f"{issues}/{pull_request}/comments"
    body = {"body": marker + markdown}
    login = _login(token)
    for comment in _comments(token, thread):
        # Anyone can paste the marker, and could then edit what we write there.
        author = comment.get("user") or {}
        ours = author.get("login") == login if login else author.get("type") == "Bot"
        if ours and (comment.get("body") or "").startswith(marker):
            _call(token, "PATCH", f"{issues}/comments/{comment['id']}", body)
            return
    _call(token, "POST", thread, body)


def _login(token: str) -> str | None:
    """Find the token's user. A workflow's or an app's token has none."""
    try:
        return _call(token, "GET", "user")["login"]
    except HTTPError as error:
        if error.code != HTTPStatus.FORBIDDEN:
            raise
        return None


def _comments(token: str, thread: str) -> Iterator[dict[str, Any]]:
    for page in itertools.count(1):
        comments = _call(token, "GET", f"{thread}?per_page={_PAGE_SIZE}&page={page}")
        yield from comments
        if len(comments) < _PAGE_SIZE:
            return


def _call(token: str, method: str, path: str, body: object = None) -> Any:
    request = Request(
        f"{os.environ['GITHUB_API_URL']}/{path}",
        data=None if body is None else json.dumps(body).encode(),
        headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
        return json.load(response)
