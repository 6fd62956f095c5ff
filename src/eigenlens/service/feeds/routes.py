"""The requests that bring readings, and that tell what became of them."""

from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

from eigenlens.service import answers, bodies
from eigenlens.service.feeds.intake import Intake, reading_counts
from eigenlens.service.feeds.payloads import request_readings
from eigenlens.service.limits import check_name
from eigenlens.service.routes import Served, batch_request, idempotency_key, verdicts_body
from eigenlens.service.status import FeedStatus

router = APIRouter(
    prefix="/streams", responses={"4XX": {"model": answers.ErrorBody, "description": "Refused"}}
)
_EXAMPLE = [{"tag": "TT101", "time": "2026-03-01T08:00:00Z", "value": 20.4, "quality": "Good"}]
_READINGS_REQUEST = batch_request({"schema": {"type": ["array", "object"]}, "example": _EXAMPLE})


class ReadingCounts(BaseModel):
    """What became of all the readings that a stream has been sent."""

    readings: int = Field(description="Taken into rows.")
    bad: int = Field(description="Of bad quality, or no number: a missing value.")
    late: int = Field(description="Came after their row had closed.")
    repeated: int = Field(description="No newer than one that their tag has in that step.")
    unknown: int = Field(description="Of tags that the model does not take.")
    unreadable: int = Field(description="Had no readable time.")
    unknown_tags: list[str]


class ReadingsBody(answers.VerdictsBody):
    """The verdicts on the rows that these readings completed."""

    totals: ReadingCounts


class HttpFeed:
    """Shows among the feeds from its first readings on."""

    def __init__(self, intake: Intake) -> None:
        self.intake = intake
        if any(self.status().counts.values()):
            self.show()

    def show(self) -> None:
        if self not in self.intake.plant.feeds:
            self.intake.plant.feeds.append(self)

    def status(self) -> FeedStatus:
        return self.intake.status("http")


@router.post("/{name}/readings", response_model=ReadingsBody, openapi_extra=_READINGS_REQUEST)
async def post_readings(name: str, request: Request, plant: Served) -> Response:
    """Take readings of tag, time, value and quality, and score the rows that they complete."""
    check_name(name)
    with plant.receiving(name):
        kind, key = bodies.media_type(request), idempotency_key(request)
    body = await request.body()
    feed: HttpFeed = request.app.state.readings

    def answer() -> bytes:
        readings = request_readings(body, kind)
        with plant.changing(name, create=True) as stream:
            batch, duplicate = feed.intake.take_request(stream, readings, key)
            totals = reading_counts(stream)
        feed.show()
        said = verdicts_body(stream, batch, duplicate) | {"totals": totals}
        return to_json(said, inf_nan_mode="null")

    return Response(await plant.scoring(name, answer), media_type=bodies.JSON)


@router.get("/{name}/readings", response_model=ReadingCounts)
def count_readings(name: str, plant: Served) -> Any:
    """How many readings were taken, bad, late, repeated or unknown, and the unknown tags."""
    with plant.reading(name) as stream:
        return reading_counts(stream)
