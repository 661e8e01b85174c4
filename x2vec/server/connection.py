"""uvicorn's fast HTTP connection, which by itself reads headers without end and reports in plain text."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from x2vec.server.replies import problem
from x2vec.server.settings import MAX_HEAD


class _OnePacket:
    """A transport that sends an answer's head along with its body. A write costs as much as half a search."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self._head = transport, loop, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        head, self._head = self._head, b""
        if head or data[:12] != b"HTTP/1.1 200":
            self._transport.write(head + data)
        else:
            self._head = data
            self._loop.call_soon(self._flush)  # in case no body follows at once

    def _flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")

    def close(self) -> None:
        self._flush()
        self._transport.close()


class Connection(HttpToolsProtocol):
    _unfinished = 0  # bytes received since a request's head was last complete

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.transport = _OnePacket(transport, self.loop)  # type: ignore[assignment]

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        complete = self.cycle is not None and self.cycle.scope is self.scope
        self._unfinished = 0 if complete else self._unfinished + len(data)
        if self._unfinished > MAX_HEAD and not self.transport.is_closing():
            self.send_400_response("")

    def send_400_response(self, msg: str) -> None:
        body = problem(400, "This is not HTTP, or its address or headers are too long. Try a POST.").body
        head = b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
        self.transport.write(head + b"content-length: %d\r\n\r\n%b" % (len(body), bytes(body)))
        self.transport.close()
