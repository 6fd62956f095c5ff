"""What the service says, as types from which the OpenAPI description is made."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from eigenlens.service.limits import MAX_SHELF_MINUTES


class ErrorBody(BaseModel):
    detail: str = Field(description="What was wrong, and what to do.")


class SuspectBody(BaseModel):
    """A sensor to check; it is not a claim about the root cause."""

    model_config = ConfigDict(extra="allow")
    sensor: str
    description: str
    reading: float | None
    expected: float | None = Field(description="The value that the other sensors imply.")


class EventBody(BaseModel):
    """Alarms that belong together, or a sensor or model that needs attention."""

    model_config = ConfigDict(extra="allow")
    stream: str
    id: int = Field(description="Counts from 1 in each stream.")
    event_id: str = Field(description="Unique across streams and servers.")
    revision: int
    status: Literal["opened", "changed", "closed"]
    kind: str
    severity: str
    start: int
    end: int
    start_time: str | None
    end_time: str | None
    suspects: list[SuspectBody]
    alert: bool = Field(description="Whether this notice should interrupt a person.")
    message: str


class ActionBody(BaseModel):
    """Something that happened or was done, with its details, such as a `comment`."""

    model_config = ConfigDict(extra="allow")
    time: str = Field(description="In UTC.")
    action: str


class Actions(BaseModel):
    actions: list[ActionBody]


class LatestReading(BaseModel):
    sensor: str
    reading: float | None
    time: str | None


class LoggedEventBody(EventBody):
    acknowledged: bool
    acknowledged_at: str | None
    comment: str | None = Field(description="The latest; `history` has them all.")
    shelved_until: str | None
    history: list[ActionBody]
    latest: list[LatestReading] = Field(description="What each suspect reads now.")


class EventsBody(BaseModel):
    events: list[LoggedEventBody]


class RowVerdictBody(BaseModel):
    """One posted row's verdict. A plain PCA model gives no `alarm`, `limits` or `suspect`.

    A saved analysis adds the columns that its scores.csv has: `cluster`, `prediction` and so on.
    """

    model_config = ConfigDict(extra="allow")
    row: int = Field(description="Its position in the stream, from 0.")
    scored: bool = Field(description="False if the row had nothing to score.")
    alarm: bool = False
    stopped: bool = Field(False, description="Whether the plant was stopped or starting up.")
    health: float | None = Field(None, description="The health index; 1 is the limit.")
    scores: list[float | None] = Field(description="On the principal components.")
    statistics: dict[str, float | None]
    limits: dict[str, float | None] = {}
    suspect: str | None = Field(None, description="In an alarm, the most suspect sensor.")


class VerdictsBody(BaseModel):
    stream: str
    duplicate: bool = Field(description="True if this is the answer to an earlier, equal request.")
    rows: list[RowVerdictBody]
    events: list[EventBody] = Field(description="Each opening, change and closing, in order.")
    notes: list[str]


class StreamSummary(BaseModel):
    name: str
    rows: int
    alarms: int
    received: str | None = Field(description="When the latest rows arrived, in UTC.")
    open_events: int
    unacknowledged_events: int
    version: int | None = Field(description="Of the stream's model; null for plain PCA.")
    k: int | None = Field(description="Of the rolling model, if there is one.")


class Streams(BaseModel):
    streams: list[StreamSummary]


class ShelvedSensors(BaseModel):
    shelved: dict[str, str] = Field(description="Until when each sensor is shelved, in UTC.")


class Health(BaseModel):
    status: str = Field(description="ok, or why the state cannot be stored.")
    streams_without_data: int = Field(0, description="Their rows are overdue, refused or unscored.")
    no_data: list[str] = Field([], description="Their names.")


class Outcome(BaseModel):
    detail: str


class Versions(BaseModel):
    version: int
    versions: list[dict[str, Any]]
    notes: list[str]


Text = Annotated[str, Field(max_length=1_000)]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Acknowledgement(_Request):
    comment: Text | None = None


class Shelving(_Request):
    minutes: float = Field(ge=0, le=MAX_SHELF_MINUTES, description="0 takes it off the shelf.")
    comment: Text | None = None


class SensorShelving(Shelving):
    sensor: Text


class NewNormal(_Request):
    """The first and last row of the range: two times, or two positions in the stream."""

    start: Annotated[int, Field(ge=0, lt=2**62, strict=True)] | Text
    end: Annotated[int, Field(ge=0, lt=2**62, strict=True)] | Text
    note: Text = ""


class Restoration(_Request):
    version: int
