"""The routes. All are GET, and name runs by reference, so no request can name a file."""

from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from arrowdiff.adapters.cli.advice import as_flag
from arrowdiff.adapters.web import pages
from arrowdiff.adapters.web.navigation import PLACE
from arrowdiff.errors import ArrowDiffError
from arrowdiff.runs import answers

_DEFAULT_LIMIT = "100"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_json = partial(JSONResponse, headers=_HEADERS)


def application(store: Path) -> Starlette:
    def list_runs(request: Request) -> Response:
        limit = request.query_params.get("limit", _DEFAULT_LIMIT)
        number = int(limit) if limit.isdecimal() and len(limit) < 10 else 0
        return _json(answers.list_runs(store, number, *map(request.query_params.get, PLACE)))

    def show_run(request: Request) -> Response:
        name = request.query_params.get("name")
        return _json(answers.show_run(store, request.path_params["run"], name))

    def diff_runs(request: Request) -> Response:
        query = request.query_params
        left, right = query.get("left", "previous"), query.get("right", "latest")
        return _json(answers.diff_runs(store, left, right, as_flag, query.get("name")))

    def page(request: Request) -> Response:
        return HTMLResponse(pages.view(store, request.query_params), headers=_HEADERS)

    def refuse(request: Request, error: Exception) -> Response:
        if request.url.path == "/":
            return HTMLResponse(pages.refusal(store, error), 400, _HEADERS)
        return _json({"error": str(error)}, status_code=400)

    routes = [
        Route("/", page),
        Route("/api/runs", list_runs),
        Route("/api/runs/{run}", show_run),
        Route("/api/diff", diff_runs),
    ]
    # Another site can point its own name at loopback, and the browser then lets it read answers.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    return Starlette(routes=routes, middleware=[hosts], exception_handlers={ArrowDiffError: refuse})
