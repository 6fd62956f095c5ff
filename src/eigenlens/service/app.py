"""The web application: the routes, the pages about the server itself, and errors as answers."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.types import ASGIApp

from eigenlens import __version__
from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.report.grid import Grid
from eigenlens.report.page import Page, Section
from eigenlens.service.bodies import BoundedBody
from eigenlens.service.guard import Guard
from eigenlens.service.metrics import Timing, new_registry
from eigenlens.service.pages.status import StatusPages
from eigenlens.service.plant import Plant
from eigenlens.service.routes import router


def build_app(plant: Plant, title: str, token: str | None) -> ASGIApp:
    """The whole service. FastAPI's own documentation pages are off: they load remote scripts."""
    app = FastAPI(title="eigenlens", version=__version__, docs_url=None, redoc_url=None)
    app.state.plant = plant
    app.include_router(router)
    app.add_exception_handler(InputError, _refused)
    app.add_exception_handler(RequestValidationError, _refused)
    registry, pages = new_registry(plant), StatusPages(plant, title)

    @app.get("/", response_class=HTMLResponse)
    def status_page(stream: str | None = None) -> str:
        """The status page, with the charts of the named stream or of one with an open event."""
        return pages.html(stream)

    @app.get("/health")
    async def health(response: Response) -> dict[str, str]:
        """200 while the state can be stored, else 503. It needs no token."""
        response.status_code = 503 if plant.problem else 200
        return {"status": plant.problem or "ok"}

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/docs", response_class=HTMLResponse, include_in_schema=False)
    def reference() -> str:
        return _reference(app.openapi(), plant.setup.columns).html()

    return Timing(Guard(BoundedBody(app), token), registry)


async def _refused(_: Request, error: Exception) -> Response:
    detail = str(error)
    if isinstance(error, RequestValidationError):
        faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5]]
        detail = "; ".join(faults)
    return JSONResponse({"detail": detail}, getattr(error, "status", 422))


def _reference(openapi: dict[str, Any], columns: tuple[str, ...]) -> Page:
    requests = [
        [f"{method.upper()} {path}", operation["description"]]
        for path, operations in openapi["paths"].items()
        for method, operation in operations.items()
    ]
    sections = [
        Section(tr("Requests"), [Grid([tr("Request"), tr("What it does")], requests)]),
        Section(tr("The columns that a row needs"), [", ".join(columns)]),
    ]
    about = tr("/openapi.json describes every parameter, body and answer.")
    return Page(tr("HTTP reference"), about, sections=sections, kind=tr("Service"))
