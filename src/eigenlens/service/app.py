"""The web application: the routes, the requests about the server itself, and errors as answers."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.types import ASGIApp

from eigenlens import __version__
from eigenlens.errors import InputError, listing
from eigenlens.messages import tr
from eigenlens.service import answers, routes
from eigenlens.service.bodies import JSON, BoundedBody
from eigenlens.service.feeds import routes as feeds
from eigenlens.service.feeds.intake import Intake
from eigenlens.service.guard import TRUSTED, Guard
from eigenlens.service.limits import Refusal
from eigenlens.service.metrics import Timing, new_registry
from eigenlens.service.pages import routes as pages
from eigenlens.service.pages.reference import example_row, reference_page
from eigenlens.service.pages.views import ControlRoom
from eigenlens.service.plant import Plant
from eigenlens.service.routes import Served
from eigenlens.service.status import blindness

_own = APIRouter()


def build_app(intake: Intake, title: str, token: str | None) -> ASGIApp:
    """The whole service. FastAPI's own documentation pages are off: they load remote scripts."""
    app = FastAPI(title="eigenlens", version=__version__, docs_url=None, redoc_url=None)
    plant, app.state.readings = intake.plant, feeds.HttpFeed(intake)
    app.state.plant, app.state.room = plant, ControlRoom(plant, title)
    app.state.registry = new_registry(plant)
    for router in (routes.router, feeds.router, pages.router, _own):
        app.include_router(router)
    app.add_exception_handler(InputError, _refused)
    app.add_exception_handler(RequestValidationError, _refused)
    _complete(app.openapi(), plant, needs_token=token is not None)
    return Timing(pages.ViewersLanguage(Guard(BoundedBody(app), token)), app.state.registry)


@_own.get("/health", response_model=answers.Health, response_model_exclude_defaults=True)
def health(request: Request, response: Response, plant: Served) -> Any:
    """200 while the state can be stored, else 503. It needs no token, except to name streams."""
    refused = dict(plant.refused)
    with plant.reading_all() as streams:
        blind = [s.name for s in streams if blindness(s, refused.get(s.name))]
    response.status_code = 503 if plant.problem else 200
    named = blind if request.scope[TRUSTED] else []
    return {"status": plant.problem or "ok", "streams_without_data": len(blind), "no_data": named}


@_own.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_LATEST)


@_own.post("/alerts/test", response_model=answers.Outcome)
def send_test(plant: Served) -> Any:
    """Send a test message to each --notify address now. 502 says which did not take it."""
    if not (outcomes := plant.outbox.try_out()):
        raise Refusal(409, tr("there is no one to tell; start the server with --notify URL"))
    if failures := [f"{label}: {fault.reason()}" for label, fault in outcomes.items() if fault]:
        raise Refusal(
            502, tr("the test did not reach {destinations}", destinations=listing(failures))
        )
    return {"detail": tr("The test was sent to {destinations}.", destinations=listing(outcomes))}


@_own.get("/docs", response_class=HTMLResponse, include_in_schema=False)
def reference(request: Request, plant: Served) -> str:
    return reference_page(request.app.openapi(), plant).html()


async def _refused(_: Request, error: Exception) -> Response:
    detail = str(error)
    if isinstance(error, RequestValidationError):
        faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5]]
        detail = "; ".join(faults)
    return JSONResponse({"detail": detail}, getattr(error, "status", 422))


def _complete(openapi: dict[str, Any], plant: Plant, *, needs_token: bool) -> None:
    """Add what the routes do not show: the token, which middleware checks, and the model's row."""
    openapi["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    optional: list[dict[str, list[str]]] = [{"token": []}, {}]
    openapi["security"] = optional[:1] if needs_token else optional
    openapi["paths"]["/health"]["get"]["security"] = optional
    body = openapi["paths"]["/streams/{name}/rows"]["post"]["requestBody"]
    body["content"][JSON]["example"] = [example_row(plant.setup)]
