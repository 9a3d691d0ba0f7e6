"""A link on loopback that counts what crosses it, and can be slow."""

import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import SimpleQueue

_REQUESTS = (b"GET /", b"HEAD /")


@dataclass
class Link:
    port: int = 0
    bytes: int = 0
    #: Counted only where the protocol is HTTP.
    requests: int = 0


@contextmanager
def relay(
    port: int, bits_a_second: float = float("inf"), delay_seconds: float = 0
) -> Iterator[Link]:
    """All connections share the one link, as they would a cable. The delay is of a round trip."""
    link, lock, free_at = Link(), threading.Lock(), 0.0

    def carry(source: socket.socket, sink: socket.socket) -> None:
        nonlocal free_at
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        on_the_way: SimpleQueue[tuple[float, bytes]] = SimpleQueue()
        courier = threading.Thread(target=deliver, args=(on_the_way, sink), daemon=True)
        courier.start()
        with suppress(OSError):
            while data := source.recv(1 << 16):
                with lock:
                    link.bytes += len(data)
                    link.requests += data.startswith(_REQUESTS)
                    arrival = free_at = (
                        max(free_at, time.monotonic()) + 8 * len(data) / bits_a_second
                    )
                time.sleep(max(0, arrival - time.monotonic()))
                on_the_way.put((arrival + delay_seconds / 2, data))
        on_the_way.put((0, b""))
        courier.join()

    def deliver(on_the_way: SimpleQueue[tuple[float, bytes]], sink: socket.socket) -> None:
        with suppress(OSError):
            while (parcel := on_the_way.get())[1]:
                time.sleep(max(0, parcel[0] - time.monotonic()))
                sink.sendall(parcel[1])
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    class Connection(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            # The server may still be starting, and its client then tries again.
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
                threading.Thread(target=carry, args=(self.request, server), daemon=True).start()
                carry(server, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Connection) as listener:
        listener.daemon_threads, link.port = True, listener.server_address[1]
        threading.Thread(target=listener.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield link
        finally:
            listener.shutdown()
