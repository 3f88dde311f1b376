"""uvicorn's HTTP protocol, with the limit that it lacks: it would keep an endless address or header in memory."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ennui import limits
from ennui.api.problems import problem


class BoundedProtocol(HttpToolsProtocol):
    _head_bytes = 0  # received since a head last ended or a body last grew, which covers trailers too

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        request = self.cycle
        super().data_received(data)
        if self.cycle is not request:
            self._head_bytes = 0
        elif self._head_bytes > limits.HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("")

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def send_400_response(self, msg: str) -> None:
        """As a problem document. uvicorn calls this too, for bad HTTP and for an address too long for its parser."""
        if self._head_bytes > limits.HEAD_BYTES:
            msg = f"address and headers: not valid HTTP, or over the limit of {limits.HEAD_BYTES:,} bytes"
        response = problem(400, msg, {"Connection": "close"})
        headers = b"".join(b"%b: %b\r\n" % header for header in response.raw_headers)
        self.transport.write(b"HTTP/1.1 400 Bad Request\r\n%b\r\n%b" % (headers, bytes(response.body)))
        self.transport.close()
