"""The requests about streams. Each parses, calls the plant and answers."""

from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from pydantic_core import to_json

from eigenlens.errors import InputError
from eigenlens.io.infer.times import Clock
from eigenlens.messages import tr
from eigenlens.service import answers, bodies
from eigenlens.service.limits import KEPT_EVENTS, MAX_KEY_CHARACTERS, check_name
from eigenlens.service.plant import Plant
from eigenlens.service.scorers import Watcher
from eigenlens.service.store.history import Batch
from eigenlens.service.stream import ServedStream
from eigenlens.table.schema import Schema

router = APIRouter(
    prefix="/streams", responses={"4XX": {"model": answers.ErrorBody, "description": "Refused"}}
)


def batch_request(as_json: dict[str, Any]) -> dict[str, Any]:
    """The OpenAPI description of a request that brings data, given that of its JSON body."""
    key = {
        "name": "Idempotency-Key",
        "in": "header",
        "description": "A batch sent again under the same key is answered, and not counted.",
        "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_CHARACTERS},
    }
    as_text = {kind: {"schema": {"type": "string"}} for kind in (bodies.CSV, bodies.JSON_LINES)}
    body = {"required": True, "content": {bodies.JSON: as_json, **as_text}}
    return {"parameters": [key], "requestBody": body}


_ROWS_REQUEST = batch_request(
    {"schema": {"type": ["array", "object"], "items": {"type": "object"}}}
)


async def plant_of(request: Request) -> Plant:
    plant: Plant = request.app.state.plant
    return plant


Served = Annotated[Plant, Depends(plant_of)]
EventId = Annotated[int, Path(ge=1, lt=2**62)]


def idempotency_key(request: Request) -> str | None:
    key = request.headers.get("idempotency-key")
    if key is not None and not 0 < len(key) <= MAX_KEY_CHARACTERS:
        raise InputError(
            tr("an Idempotency-Key has 1 to {max_length} characters", max_length=MAX_KEY_CHARACTERS)
        )
    return key


@router.post("/{name}/rows", response_model=answers.VerdictsBody, openapi_extra=_ROWS_REQUEST)
async def post_rows(name: str, request: Request) -> Response:
    """Score one row or a batch, matched by column name. The first rows create the stream."""
    check_name(name)
    plant = await plant_of(request)  # a dependency would add a tenth to the cost of HTTP
    with plant.receiving(name):
        kind, key = bodies.media_type(request), idempotency_key(request)
    body = await request.body()

    def answer() -> bytes:
        table = bodies.parse_rows(body, kind, plant.setup_for(name).schema)
        return to_json(verdicts_body(*plant.post(name, table, key)), inf_nan_mode="null")

    return Response(await plant.scoring(name, answer), media_type=bodies.JSON)


@router.get("", response_model=answers.Streams)
def list_streams(plant: Served) -> Any:
    """Every stream's counts."""
    with plant.reading_all() as streams:
        return {"streams": [stream.summary() for stream in streams]}


@router.get("/{name}", response_model=answers.StreamSummary)
def get_stream(name: str, plant: Served) -> Any:
    """One stream's counts."""
    with plant.reading(name) as stream:
        return stream.summary()


@router.delete("/{name}", status_code=204)
def delete_stream(name: str, plant: Served) -> None:
    """Forget a stream, with its rows, events and model versions."""
    plant.delete(name)


@router.get("/{name}/events", response_model=answers.EventsBody)
def list_events(
    name: str,
    plant: Served,
    is_open: Annotated[bool | None, Query(alias="open")] = None,
    acknowledged: bool | None = None,
    before: Annotated[int | None, Query(ge=1, lt=2**62, description="Only lower ids.")] = None,
    limit: Annotated[int, Query(ge=1, le=KEPT_EVENTS)] = 1_000,
) -> Any:
    """The latest events that match, oldest first."""
    with plant.reading(name) as stream:
        found = stream.events(
            is_open=is_open, acknowledged=acknowledged, before=before, limit=limit
        )
    return {"events": found}


@router.get("/{name}/events/{event}", response_model=answers.LoggedEventBody)
def get_event(name: str, event: EventId, plant: Served) -> Any:
    """One event, with its history and its suspects' latest readings."""
    with plant.reading(name) as stream:
        return stream.event(event)


@router.post("/{name}/events/{event}/acknowledge", response_model=answers.LoggedEventBody)
def acknowledge_event(
    name: str,
    event: EventId,
    plant: Served,
    said: answers.Acknowledgement | None = None,
) -> Any:
    """Mark an event as seen, with a comment if one is sent."""
    with plant.changing(name) as stream:
        stream.log.acknowledge(event, None if said is None else said.comment)
        return stream.event(event)


@router.post("/{name}/events/{event}/shelve", response_model=answers.LoggedEventBody)
def shelve_event(name: str, event: EventId, wanted: answers.Shelving, plant: Served) -> Any:
    """Hold back an open event's alerts for a time, or until it gets worse."""
    with plant.changing(name) as stream:
        stream.shelve(event, wanted.minutes, wanted.comment)
        return stream.event(event)


@router.post("/{name}/shelve", response_model=answers.ShelvedSensors)
def shelve_sensor(name: str, wanted: answers.SensorShelving, plant: Served) -> Any:
    """Hold back, for a time, the alerts of events that name only shelved sensors."""
    with plant.changing(name) as stream:
        stream.shelve(wanted.sensor, wanted.minutes, wanted.comment)
        return {"shelved": stream.log.shelves.sensors}


@router.get("/{name}/actions", response_model=answers.Actions)
def list_actions(name: str, plant: Served) -> Any:
    """The latest changes to the stream's model and its shelved sensors, oldest first."""
    with plant.reading(name) as stream:
        return {"actions": stream.journal.entries()}


@router.post("/{name}/accept", response_model=answers.Versions)
def accept_new_normal(name: str, wanted: answers.NewNormal, plant: Served) -> Any:
    """Make a range of this stream's kept rows its new normal, as a new model version."""
    if isinstance(wanted.start, int) != isinstance(wanted.end, int):
        raise InputError(tr("start and end must both be times, or both be row numbers"))
    schema = plant.setup_for(name).schema
    start, end = (e if isinstance(e, int) else _time(e, schema) for e in (wanted.start, wanted.end))
    with plant.changing(name) as stream:
        stream.accept(start, end, wanted.note)
        return _versions(stream)


@router.post("/{name}/restore", response_model=answers.Versions)
def restore_version(name: str, wanted: answers.Restoration, plant: Served) -> Any:
    """Use another of this stream's model versions. None is discarded."""
    with plant.changing(name) as stream:
        stream.restore(wanted.version)
        return _versions(stream)


@router.get("/{name}/versions", response_model=answers.Versions)
def list_versions(name: str, plant: Served) -> Any:
    """This stream's model versions, and the one in use."""
    with plant.reading(name) as stream:
        return _versions(stream)


@router.get("/{name}/model", response_class=Response)
def download_model(name: str, plant: Served) -> Response:
    """This stream's monitor with all its versions, as a model file."""
    with plant.reading(name) as stream:
        return Response(stream.model_file(), media_type="application/octet-stream")


@router.get("/{name}/rolling")
def get_rolling_model(name: str, plant: Served) -> dict[str, Any]:
    """The rolling model's k, variance curve and history, as in its JSON file."""
    with plant.reading(name) as stream:
        if stream.rolling is None:
            raise InputError(
                tr("there is no rolling model; start the server with --rolling FOLDER")
            )
        return stream.rolling.to_dict()


def verdicts_body(stream: ServedStream, batch: Batch, duplicate: bool) -> dict[str, Any]:
    records, charts = batch.records, stream.scorer.form.charts

    def by_chart(name: str) -> list[dict[str, float]]:
        return [dict(zip(charts, values, strict=True)) for values in records[name].tolist()]

    fields: dict[str, Any] = {"row": range(batch.first_row, batch.end_row)}
    if isinstance(stream.scorer, Watcher):
        suspects = [None if j < 0 else stream.columns[j] for j in records["suspect"].tolist()]
        fields.update(alarm=records["alarm"].tolist(), suspect=suspects, limits=by_chart("limits"))
        fields.update(health=records["health"].tolist(), stopped=records["stopped"].tolist())
    fields["statistics"] = by_chart("statistics")
    fields.update(scored=records["scored"].tolist(), scores=records["scores"].tolist())
    fields |= batch.outputs or {}
    rows = [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
    return {
        "stream": stream.name,
        "duplicate": duplicate,
        "rows": rows,
        "events": batch.events,
        "notes": batch.notes,
    }


def _versions(stream: ServedStream) -> dict[str, Any]:
    monitor = stream.monitor
    versions = [{"version": v.number, "note": v.note, "rows": v.n_rows} for v in monitor.versions]
    return {"version": monitor.version, "versions": versions, "notes": monitor.notes}


def _time(text: str, schema: Schema) -> np.datetime64:
    """A time in any spelling that a row's may have. Without a zone it is in the plant's."""
    frame = pl.DataFrame({"time": [text]})
    clock = Clock.as_saved(["time"], schema).zoned_by(frame)
    time: np.datetime64 = clock.read(frame).to_numpy()[0]
    if np.isnat(time):
        raise InputError(tr("{text!r} is no time; write it as 2025-01-31T08:00:00", text=text[:60]))
    offset = schema.offset if clock.offset is None else None
    return time - np.timedelta64(offset or 0, "m")
