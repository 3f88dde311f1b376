"""uvicorn's HTTP protocol, with the limit that it lacks: it would keep an endless address or header in memory."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ennui import limits


class BoundedProtocol(HttpToolsProtocol):
    _head_bytes = 0  # received since a head last ended or a body last grew, which covers trailers too

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        request = self.cycle
        super().data_received(data)
        if self.cycle is not request:
            self._head_bytes = 0
        elif self._head_bytes > limits.HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The address and headers are over the limit of {limits.HEAD_BYTES:,} bytes.")

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)
