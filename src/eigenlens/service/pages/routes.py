"""The addresses of the pages, and the choice of their language."""

from collections.abc import Callable
from importlib.resources import files
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from eigenlens.errors import InputError
from eigenlens.messages import LANGUAGES, speaking
from eigenlens.service.pages.views import ChartQuery, ControlRoom
from eigenlens.service.store.events import EventFilter

router = APIRouter(default_response_class=HTMLResponse)
_ASSET_TYPES = {"css": "text/css", "js": "text/javascript"}
_LANGUAGE_COOKIE = "eigenlens-lang"  # room.js sets it


async def _room_of(request: Request) -> ControlRoom:
    room: ControlRoom = request.app.state.room
    return room


async def _filter_of(
    stream: str = "",
    kind: str = "",
    severity: Annotated[Literal["", "low", "medium", "high"], Query(description="The least.")] = "",
    status: Literal["", "open", "closed", "unacknowledged"] = "",
    sensor: str = "",
    start: str = "",
    end: str = "",
) -> EventFilter:
    return EventFilter(stream, kind, severity, status, sensor.strip(), start, end)


Room = Annotated[ControlRoom, Depends(_room_of)]
Wanted = Annotated[EventFilter, Depends(_filter_of)]
Count = Annotated[int, Query(ge=0, lt=2**50)]


@router.get("/")
def control_room(
    room: Room,
    stream: str = "",
    event: Count = 0,
    sensor: str = "",
    asset: str = "",
    period: str = "",
    start: str = "",
    end: str = "",
) -> Response:
    """The overview, or the page of a stream or of one of its events."""
    if stream and event:
        return _shown(room, lambda: room.event(stream, event))
    if stream:
        return _shown(
            room, lambda: room.stream(stream, ChartQuery(sensor, asset, period, start, end))
        )
    return _shown(room, room.overview)


@router.get("/history")
def history(room: Room, wanted: Wanted, page: Count = 1) -> Response:
    """The page of all streams' events, newest first."""
    return _shown(room, lambda: room.history(wanted, max(page, 1)))


@router.get("/history.csv", response_class=Response)
def history_file(room: Room, wanted: Wanted) -> Response:
    """The same events as a CSV file."""
    headers = {"Content-Disposition": 'attachment; filename="events.csv"'}
    return Response(room.history_csv(wanted), media_type="text/csv", headers=headers)


@router.get("/room.{kind}", include_in_schema=False)
def static_file(kind: Literal["css", "js"]) -> Response:
    content = files(__package__).joinpath("templates", f"room.{kind}").read_bytes()
    return Response(content, media_type=_ASSET_TYPES[kind])


class ViewersLanguage:
    """ASGI middleware that answers in the language of `?lang=`, or of the page's switch."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        asked = request.query_params.get("lang") or request.cookies.get(_LANGUAGE_COOKIE)
        with speaking(asked if asked in LANGUAGES else None):
            await self._app(scope, receive, send)


def _shown(room: ControlRoom, page: Callable[[], str]) -> Response:
    try:
        return HTMLResponse(page())
    except InputError as error:
        return HTMLResponse(room.refusal(error), getattr(error, "status", 422))
