"""From a request's body to a table, within the limits."""

import asyncio
import codecs
import io
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eigenlens.errors import InputError
from eigenlens.io.formats.text import occurrences
from eigenlens.io.live import live_tables, table_from_records
from eigenlens.messages import marked, tr
from eigenlens.service import limits
from eigenlens.service.limits import Refusal
from eigenlens.service.plain import plain_csv, plain_json
from eigenlens.table.schema import Schema
from eigenlens.table.table import Table, joined

JSON, CSV, JSON_LINES = "application/json", "text/csv", "application/x-ndjson"
_MAX_MARKS = 3 * limits.MAX_BATCH_ROWS  # brackets or line ends: too many rows, seen unparsed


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
        raise Refusal(
            415,
            tr(
                "send Content-Type: {json}, {csv} or {json_lines}; got {kind!r}",
                json=JSON,
                csv=CSV,
                json_lines=JSON_LINES,
                kind=kind[:80],
            ),
        )
    return kind


def parse_rows(body: bytes, kind: str, schema: Schema) -> Table:
    """Every row of the body, or an error that names the first bad row and column."""
    marks = (b"\n",) if kind == CSV else (b"{", b"[")
    if sum(occurrences(body, mark) for mark in marks) > _MAX_MARKS:
        raise _too_many_rows()
    table = _csv_rows(body, schema) if kind == CSV else _json_rows(body, kind, schema)
    _check_count(table.n_rows)
    return _without_bad_rows(table, schema)


def _without_bad_rows(table: Table, schema: Schema) -> Table:
    """A row whose quality is Bad or Uncertain is missing. A number there may be a product's."""
    for cells in table.aside:
        if cells.name.lower() == "quality" and cells.name not in schema.names():
            bad = cells.cast(pl.String).str.contains(r"(?i)^\s*(bad|uncertain)").fill_null(False)
            table = replace(table, values=np.where(bad.to_numpy()[:, None], np.nan, table.values))
    return table


async def _read(request: Request) -> bytes:
    rows = request.scope["path"].endswith(("/rows", "/readings"))
    most = limits.MAX_BODY_BYTES if rows else limits.MAX_SETTINGS_BYTES
    too_large = Refusal(
        413,
        tr("the body may have at most {max_bytes:,} bytes; send less at a time", max_bytes=most),
    )
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    chunks, size = [], 0
    try:
        async with asyncio.timeout(limits.MAX_BODY_SECONDS):
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > most:
                    raise too_large
    except TimeoutError:
        late = tr("the body must arrive within {seconds} s", seconds=limits.MAX_BODY_SECONDS)
        raise Refusal(408, late) from None
    return b"".join(chunks)


def _csv_rows(body: bytes, schema: Schema) -> Table:
    if table := plain_csv(body, schema):
        return table
    tables = list(live_tables(io.BytesIO(body), schema, name=tr("the request"), strict=True))
    _check_count(sum(table.n_rows for table in tables))
    return joined(tables)


def _json_rows(body: bytes, kind: str, schema: Schema) -> Table:
    body = body.removeprefix(codecs.BOM_UTF8)
    if table := plain_json(body, schema, lines=kind == JSON_LINES):
        return table
    if kind == JSON:
        records = _parsed(body)
        records = records if isinstance(records, list) else [records]
    else:
        lines = list(filter(bytes.strip, body.split(b"\n", _MAX_MARKS)))
        records = [_parsed(line, number) for number, line in enumerate(lines, 1)]
    _check_count(len(records))
    _refuse_omissions(records, schema)
    return table_from_records(records, schema)


def _parsed(text: bytes, row: int | None = None) -> Any:
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        message = (
            marked("row {row} is not JSON: {error}")
            if row
            else marked("the body is not JSON: {error}")
        )
        raise InputError(tr(message, row=row, error=error)) from None


def _refuse_omissions(records: list[Any], schema: Schema) -> None:
    """A key that only some rows lack may be misspelled, and must not pass for a missing value."""
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(
                tr("row {number} must be an object keyed by column name", number=number)
            )
    if {"tag", "value"} <= records[0].keys() - set(schema.names()):
        raise InputError(tr("readings of tag, time and value go to /streams/NAME/readings"))
    sent = {name for name in schema.names("measurement") if any(name in r for r in records)}
    for number, record in enumerate(records, 1):
        if lacking := sent - record.keys():
            raise InputError(
                tr(
                    "row {number} lacks column {column!r}; send null for a missing value",
                    number=number,
                    column=min(lacking),
                )
            )


def _check_count(n_rows: int) -> None:
    if not n_rows:
        raise InputError(tr("the body has no rows"))
    if n_rows > limits.MAX_BATCH_ROWS:
        raise _too_many_rows()


def _too_many_rows() -> Refusal:
    return Refusal(
        413,
        tr(
            "a batch holds at most {max_rows:,} rows; send smaller ones",
            max_rows=limits.MAX_BATCH_ROWS,
        ),
    )
