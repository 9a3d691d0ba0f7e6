"""Stand-ins on loopback for the services that the warehouses' real drivers speak to."""

import base64
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
from pyarrow import flight


@contextmanager
def snowflake(seconds):
    """Yield the port, and the logins. Any query gives one TIMESTAMP_NTZ(9) of this many seconds."""
    logins = []
    moment = pa.array(
        [{"epoch": seconds, "fraction": 0}],
        pa.struct({"epoch": pa.int64(), "fraction": pa.int32()}),
    )
    field = pa.field("AT", moment.type, metadata={"logicalType": "TIMESTAMP_NTZ", "scale": "9"})
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), pa.schema([field])) as writer:
        writer.write_batch(pa.record_batch([moment], pa.schema([field])))
    rows = {
        "rowtype": [{"name": "AT", "type": "timestamp_ntz", "scale": 9, "nullable": True}],
        "queryResultFormat": "arrow",
        "rowsetBase64": base64.b64encode(sink.getvalue()).decode(),
        "total": 1,
    }

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
            answer = {}
            if "login-request" in self.path:
                logins.append(request["data"])
                answer = {"token": "t", "masterToken": "m", "sessionId": 1}
            elif "query-request" in self.path:
                answer = rows
            body = json.dumps({"success": True, "data": answer}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_port, logins
        finally:
            server.shutdown()


class FlightSql(flight.FlightServerBase):
    """Runs statements in a DuckDB connection. Like ClickHouse's driver, it has no catalogue."""

    def __init__(self, connection):
        super().__init__("grpc://127.0.0.1:0")
        self._connection = connection
        self.statements = []

    def get_flight_info(self, context, descriptor):
        kind, *command = _fields(descriptor.command)
        if not kind.endswith(b"CommandStatementQuery"):
            raise NotImplementedError("only statements are served")
        sql = _fields(*command)[0]
        self.statements.append(sql.decode())
        return flight.FlightInfo(
            self._run(sql).schema, descriptor, [flight.FlightEndpoint(sql, [])]
        )

    def do_get(self, context, ticket):
        return flight.RecordBatchStream(self._run(ticket.ticket))

    def _run(self, sql):
        with self._connection.cursor() as cursor:
            return cursor.sql(sql.decode()).to_arrow_table()


def _fields(message):
    """The fields of a protocol buffer that holds only bytes and text."""
    fields, rest = [], iter(message)
    for _tag in rest:
        size = shift = 0
        for byte in rest:
            size, shift = size | (byte & 127) << shift, shift + 7
            if byte < 128:
                break
        fields.append(bytes(next(rest) for _ in range(size)))
    return fields
