"""From a request's body to a table, within the limits."""

import asyncio
import io
from typing import Any

from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eigenlens.data.live import live_tables, table_from_records
from eigenlens.data.schema import Schema
from eigenlens.data.table import Table, joined
from eigenlens.data.text import occurrences
from eigenlens.errors import InputError
from eigenlens.service import limits
from eigenlens.service.limits import Refusal
from eigenlens.service.plain import plain_csv, plain_json, plain_records

JSON, CSV, JSON_LINES = "application/json", "text/csv", "application/x-ndjson"
_MOST_MARKS = 3 * limits.MOST_BATCH_ROWS  # brackets or line ends: too many rows, seen unparsed
_SHORT_BYTES = 50_000  # under this, Python's objects cost less than starting polars


class BoundedBody:
    """ASGI middleware that reads a body whole, or refuses it as soon as it passes a limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            unread = [await _read(Request(scope, receive))]
        except Refusal as refusal:
            await JSONResponse({"detail": str(refusal)}, refusal.status)(scope, receive, send)
            return
        except ClientDisconnect:
            return

        async def replay() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        await self._app(scope, replay, send)


def media_type(request: Request) -> str:
    """The body's type. No page can send one of these to another site without asking first."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in (JSON, CSV, JSON_LINES):
        raise Refusal(415, f"send Content-Type: {JSON}, {CSV} or {JSON_LINES}; got {kind[:80]!r}")
    return kind


def parse_rows(body: bytes, kind: str, schema: Schema) -> Table:
    """Every row of the body, or an error that names the first bad row and column."""
    marks = (b"{", b"[") if kind == JSON else (b"\n",)
    if sum(occurrences(body, mark) for mark in marks) > _MOST_MARKS:
        raise _too_many_rows()
    table = None
    if kind != JSON or len(body) > _SHORT_BYTES:
        table = plain_csv(body, schema) if kind == CSV else plain_json(body, schema)
    if table is None and kind == JSON:
        _check_count(len(records := _records(body)))
        return plain_records(records, schema) or table_from_records(records, schema)
    general = live_tables(io.BytesIO(body), schema, name="the request", strict=True)
    tables = [table] if table else list(general)
    _check_count(sum(part.n_rows for part in tables))
    return table or joined(tables)


async def _read(request: Request) -> bytes:
    rows = request.scope["path"].endswith("/rows")
    most = limits.MOST_BODY_BYTES if rows else limits.MOST_SETTINGS_BYTES
    too_large = Refusal(413, f"the body may have at most {most:,} bytes; send less at a time")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    chunks, size = [], 0
    try:
        async with asyncio.timeout(limits.MOST_BODY_SECONDS):
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > most:
                    raise too_large
    except TimeoutError:
        raise Refusal(408, f"the body must arrive within {limits.MOST_BODY_SECONDS} s") from None
    return b"".join(chunks)


def _records(body: bytes) -> list[Any]:
    try:
        records = from_json(body.removeprefix(b"\xef\xbb\xbf"), cache_strings="keys")
    except ValueError as error:
        raise InputError(f"the body is not JSON: {error}") from None
    return records if isinstance(records, list) else [records]


def _check_count(n_rows: int) -> None:
    if not n_rows:
        raise InputError("the body has no rows")
    if n_rows > limits.MOST_BATCH_ROWS:
        raise _too_many_rows()


def _too_many_rows() -> Refusal:
    return Refusal(413, f"a batch holds at most {limits.MOST_BATCH_ROWS:,} rows; send smaller ones")
