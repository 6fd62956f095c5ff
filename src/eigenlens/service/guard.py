"""Who may talk to the service: the token, and the checks that keep other sites' pages out."""

import base64
import hashlib
import hmac
import ipaddress
import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.service.limits import Refusal

TRUSTED = "eigenlens.trusted"
"""The key in a request's scope that says whether it has the token, or needs none."""
_PROTECTIVE_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"content-security-policy", b"frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]
# Basic makes a browser ask for the token, and send it again each time a page updates itself.
_CHALLENGE = {"www-authenticate": 'Basic realm="eigenlens: any name, and the token as password"'}


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine. No name is looked up."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_exposure(host: str, token: str | None) -> None:
    """Refuse to listen beyond this machine without a token, and refuse a weak token."""
    if token is None and not is_loopback(host):
        raise InputError(
            tr(
                "listening on {host!r} lets other machines in, so it needs a token: set "
                "EIGENLENS_TOKEN, or give --token-file",
                host=host,
            )
        )
    if token is not None and not re.fullmatch(r"[!-~]{16,512}", token):
        raise InputError(
            tr(
                "the token must be 16 to 512 ASCII characters without spaces; make one with: "
                'python -c "import secrets; print(secrets.token_urlsafe())"'
            )
        )


class Guard:
    """ASGI middleware that turns a request away before its body is read."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._digest = None if token is None else hashlib.sha256(token.encode()).digest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_PROTECTIVE_HEADERS]
            await send(message)

        headers, app = Headers(scope=scope), self._app
        scope[TRUSTED] = self._digest is None or _has_token(headers, self._digest)
        try:
            _check_site(headers, scope["method"])
            if self._digest is None:
                _check_host(headers)
            elif not scope[TRUSTED] and scope["path"] != "/health":
                advice = tr("the token is missing or wrong; send 'Authorization: Bearer TOKEN'")
                raise Refusal(401, advice)
        except Refusal as refusal:
            challenge = _CHALLENGE if refusal.status == 401 else None
            app = JSONResponse({"detail": str(refusal)}, refusal.status, challenge)
        await app(scope, receive, protected)


def _check_site(headers: Headers, method: str) -> None:
    """Another site may link to a page here, and do nothing else."""
    followed_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
    foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not followed_link
    host, origin = headers.get("host"), headers.get("origin")
    if foreign or origin not in (None, f"http://{host}", f"https://{host}"):
        raise Refusal(403, tr("requests from another site's page are refused"))


def _check_host(headers: Headers) -> None:
    """A page whose own name was pointed at this machine (DNS rebinding) still sends that name."""
    try:
        host = urlsplit(f"//{headers.get('host', '')}").hostname or ""
    except ValueError:
        host = ""
    if not is_loopback(host):
        raise Refusal(403, tr("without a token the service answers only as localhost or 127.0.0.1"))


def _has_token(headers: Headers, digest: bytes) -> bool:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    offered = credentials.strip().encode() if scheme.lower() in ("bearer", "basic") else b""
    if scheme.lower() == "basic":
        try:
            offered = base64.b64decode(offered).partition(b":")[2]
        except ValueError:
            offered = b""
    # Digests are of one length, so the time taken does not tell the token's length either.
    return hmac.compare_digest(hashlib.sha256(offered).digest(), digest)
