"""Prometheus metrics. The streams' are read off the state, so a restart does not reset them."""

import time
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eigenlens.service.plant import Plant
from eigenlens.service.status import blindness
from eigenlens.service.store.database import seconds_of

_BY_STREAM = (
    ("rows", CounterMetricFamily, "rows", "Rows taken."),
    ("alarms", CounterMetricFamily, "alarm_rows", "Rows in alarm."),
    ("open_events", GaugeMetricFamily, "open_events", "Events that are open."),
    ("unacknowledged_events", GaugeMetricFamily, "unacknowledged_events", "Events not yet seen."),
    ("received", GaugeMetricFamily, "last_rows_timestamp_seconds", "When rows last arrived."),
    ("health", GaugeMetricFamily, "health_index", "The latest row's health index."),
    ("blind", GaugeMetricFamily, "no_data", "1 while rows are overdue, refused or unscored."),
    ("version", GaugeMetricFamily, "model_version", "The model version in use."),
    ("k", GaugeMetricFamily, "rolling_components", "The rolling model's k."),
)
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class _PlantCollector(Collector):
    def __init__(self, plant: Plant) -> None:
        self._plant = plant

    def collect(self) -> Iterator[Metric]:
        yield from self._of_streams()
        yield from self._of_alerts()
        yield from self._of_feeds()

    def _of_streams(self) -> Iterator[Metric]:
        with self._plant.reading_all() as streams:
            summaries: list[dict[str, Any]] = [
                stream.summary()
                | {
                    "received": stream.received and seconds_of(stream.received),
                    "health": stream.pulse.health[-1] if stream.pulse.health else None,
                    "blind": bool(blindness(stream, self._plant.refused.get(stream.name))),
                }
                for stream in streams
            ]
        for key, kind, name, about in _BY_STREAM:
            family = kind(f"eigenlens_{name}", about, labels=["stream"])
            for summary in summaries:
                if summary[key] is not None:
                    family.add_metric([summary["name"]], summary[key])
            yield family

    def _of_alerts(self) -> Iterator[Metric]:
        outbox = self._plant.outbox
        delivered = sum(courier.delivered for courier in outbox.couriers)
        failures = sum(courier.failures for courier in outbox.couriers)
        yield GaugeMetricFamily(
            "eigenlens_alerts_pending", "Alerts queued.", outbox.count_pending()
        )
        yield CounterMetricFamily("eigenlens_alerts_delivered", "Alerts taken.", delivered)
        yield CounterMetricFamily("eigenlens_alert_failures", "Failed attempts.", failures)

    def _of_feeds(self) -> Iterator[Metric]:
        feeds = [feed.status() for feed in self._plant.feeds]
        connected = GaugeMetricFamily("eigenlens_feed_connected", "1 while it is.", labels=["feed"])
        for feed in feeds:
            connected.add_metric([feed.kind], feed.connected)
        yield connected
        for count in sorted({count for feed in feeds for count in feed.counts}):
            family = CounterMetricFamily(f"eigenlens_feed_{count}", "Readings.", labels=["feed"])
            for feed in feeds:
                family.add_metric([feed.kind], feed.counts.get(count, 0))
            yield family


def new_registry(plant: Plant) -> CollectorRegistry:
    """The metrics of the plant and of this process."""
    registry = CollectorRegistry()
    registry.register(_PlantCollector(plant))
    ProcessCollector(registry=registry)
    return registry


class Timing:
    """ASGI middleware that times requests by their status, which no client can multiply."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "eigenlens_request_seconds",
            "Time to answer a request.",
            ["status"],
            buckets=_BUCKETS,
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._seconds.labels(message["status"]).observe(time.perf_counter() - start)
            await send(message)

        await self._app(scope, receive, timed)
