"""The routes. All are GET, and name runs by reference, so no request can name a file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from arrowdiff.adapters.web import pages
from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs import answers

_DEFAULT_LIMIT = "100"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def application(store: Path) -> Starlette:
    def list_runs(request: Request) -> dict[str, Any]:
        limit = request.query_params.get("limit", _DEFAULT_LIMIT)
        number = int(limit) if limit.isdecimal() and len(limit) < 10 else 0
        return answers.list_runs(store, number, request.query_params.get("name"))

    def show_run(request: Request) -> dict[str, Any]:
        return answers.show_run(store, request.path_params["run"])

    def diff_runs(request: Request) -> dict[str, Any]:
        query = request.query_params
        return answers.diff_runs(store, query.get("left", "previous"), query.get("right", "latest"))

    def page(request: Request) -> Response:
        query = request.query_params
        try:
            html = pages.view(store, query.get("left"), query.get("right"), query.get("run"))
        except ArrowDiffError as error:
            return HTMLResponse(pages.refusal(store, error), 400, _HEADERS)
        return HTMLResponse(html, headers=_HEADERS)

    routes = [
        Route("/", page),
        Route("/api/runs", _json(list_runs)),
        Route("/api/runs/{run}", _json(show_run)),
        Route("/api/diff", _json(diff_runs)),
    ]
    # Another site can point its own name at loopback, and the browser then lets it read answers.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    return Starlette(routes=routes, middleware=[hosts])


def _json(answer: Callable[[Request], dict[str, Any]]) -> Callable[[Request], Response]:
    def endpoint(request: Request) -> Response:
        try:
            return JSONResponse(answer(request), headers=_HEADERS)
        except ArrowDiffError as error:
            return JSONResponse({"error": str(error)}, 400, _HEADERS)

    return endpoint
