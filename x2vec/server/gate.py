"""What every request passes first: the Host, Origin, token and proxy checks, and the limit on its body."""

import hmac
import ipaddress
import socket
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from x2vec.core.errors import quoted
from x2vec.server.pages import explorer_page
from x2vec.server.replies import problem
from x2vec.server.settings import MAX_BODY, ServeSettings, is_loopback

_JSON = (b"content-type", b"application/json")
# How the names of the headers begin that proxies, tunnels and CDNs add.
_FORWARDING = (
    b"forwarded",
    b"x-forwarded",
    b"x-original-",
    b"x-envoy-",
    b"x-real-ip",
    b"x-client-ip",
    b"x-cluster-client-ip",
    b"client-ip",
    b"true-client-ip",
    b"fastly-client-ip",
    b"cf-connecting-ip",
    b"cdn-loop",
    b"via",
)


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        return ipaddress.ip_address(name) is not None
    except ValueError:
        return False


def _proxy_refusal(headers: Mapping[bytes, bytes]) -> Response | None:
    """A server with no token is for this machine only, and a proxy brings it callers from elsewhere."""
    for name in headers:
        if name.startswith(_FORWARDING):
            return problem(
                403,
                f"This request came through a proxy (it has the header {quoted(name.decode('latin-1'))}), "
                "and the server has no token. Set X2VEC_TOKEN to a long random text and start it again.",
            )
    return None


def _token_refusal(path: str, headers: Mapping[bytes, bytes], token: bytes) -> Response | None:
    """Loopback callers get no exception: a proxy on this machine can look exactly like one."""
    scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), token):
        return None
    # A browser cannot send the token as it navigates. The page holds no data, and asks for it.
    if path == "/" and b"text/html" in headers.get(b"accept", b""):
        return explorer_page(401)
    return problem(401, "This needs the token. Send it as `Authorization: Bearer TOKEN`.")


class Gate:
    """Stands before all routes, so none has to ask for the token. Leaves a POST's `body` in the scope."""

    def __init__(self, app: ASGIApp, settings: ServeSettings) -> None:
        self._app, self._public = app, settings.is_public
        self._token = settings.token.encode() if settings.token else None
        self._origins = {origin.encode() for origin in settings.allow_origin}
        own = (settings.host, socket.gethostname()) if self._public else ()
        self._names = {_host_name(name) for name in (*own, *settings.allow_host)} - {""}
        self._knows = lru_cache(64)(self._is_ours)

    def _is_ours(self, host: bytes) -> bool:
        """A stranger's page can point its own name at this machine, but cannot pose as an address."""
        name = _host_name(host.decode("latin-1"))
        return is_loopback(name) or name in self._names or (self._public and _is_address(name))

    def _access_refusal(self, path: str, headers: Mapping[bytes, bytes]) -> Response | None:
        if path == "/healthz" and not self._public:  # it holds no data
            return None
        if self._token is None:
            return _proxy_refusal(headers)
        return _token_refusal(path, headers, self._token)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        if not self._knows(host):
            shown = quoted(host.decode("latin-1"))
            return problem(421, f"This server does not answer to the host {shown}. See --allow-host.")
        if origin is not None and origin not in self._origins and origin.partition(b"://")[2] != host:
            shown = quoted(origin.decode("latin-1"))
            return problem(403, f"Pages from {shown} may not call this server. See --allow-origin.")
        if refusal := self._access_refusal(scope["path"], headers):
            return refusal
        return _too_large() if int(headers.get(b"content-length", 0)) > MAX_BODY else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if refusal := self._refusal(scope):
            return await refusal(scope, receive, send)
        if scope["method"] != "POST":
            return await self._app(scope, receive, send)
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message["body"]
            more = message.get("more_body", False)
            if len(body) > MAX_BODY:
                return await _too_large()(scope, receive, send)
        scope["body"] = bytes(body)
        # `curl -d` calls its body a form. Forms of other sites have been stopped by their Origin.
        scope["headers"] = [_JSON, *(header for header in scope["headers"] if header[0] != _JSON[0])]
        waiting = [{"type": "http.request", "body": scope["body"]}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        return await self._app(scope, replay, send)


def _too_large() -> Response:
    return problem(413, f"The body is larger than the limit of {MAX_BODY >> 20} MiB. Send it in parts.")


def require_token(request: Request, needing: str) -> None:
    """For what a server with no token does not offer. If it has one, the gate has checked it."""
    if request.app.state.settings.token is None:
        raise HTTPException(403, f"{needing} needs a token, and the server was started without X2VEC_TOKEN.")


async def require_write(request: Request) -> None:
    """A server with --write always has a token, which the gate has checked."""
    if not request.app.state.settings.write:
        raise HTTPException(403, "This server is read-only. Start it with --write.")
