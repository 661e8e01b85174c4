"""uvicorn's fast HTTP connection, which by itself reads headers without end and reports in plain text."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from x2vec.server.replies import problem
from x2vec.server.settings import MAX_HEAD


class Connection(HttpToolsProtocol):
    _unfinished = 0  # bytes received since a request's head was last complete

    def data_received(self, data: bytes | memoryview) -> None:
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
