"""A read-only view of a store of runs, on loopback."""

import socket
from collections.abc import Callable
from pathlib import Path

from arrowdiff.errors import ArrowDiffError, require_extra
from arrowdiff.signals import handled

_LOOPBACK = "127.0.0.1"


def serve(store: Path, port: int, announce: Callable[[str], None]) -> None:
    """Serve until a signal comes. With port 0, the system picks a free one."""
    require_extra("starlette", "web")
    uvicorn = require_extra("uvicorn", "web")
    from arrowdiff.adapters.web.app import application

    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise ArrowDiffError(
            f"cannot listen on port {port}: {error.strerror}. Choose another with --port."
        ) from error
    config = uvicorn.Config(application(store), log_level="warning", lifespan="off", ws="none")
    server = uvicorn.Server(config)
    # To be stopped is how a server ends, and no error.
    with listener, handled(server.handle_exit):
        announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/")
        server.run([listener])
