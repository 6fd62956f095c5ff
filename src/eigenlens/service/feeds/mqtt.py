"""Readings from an MQTT broker. A message is acknowledged once it is stored, and not before."""

import ssl
import time
import zlib
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from http import HTTPStatus
from typing import Any

import msgspec
import numpy as np
from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.service.feeds.intake import Intake
from eigenlens.service.feeds.link import Address, Link
from eigenlens.service.feeds.payloads import Reading, message_readings
from eigenlens.service.feeds.topics import TopicPattern
from eigenlens.service.status import FeedStatus
from eigenlens.service.store.events import EventDict
from eigenlens.service.store.history import Batch
from eigenlens.table.time_order import time_text

PORTS = {"mqtt": 1883, "mqtts": 8883}
_IN_FLIGHT = 2_000  # messages that the broker may send before any is acknowledged
_SESSION_SECONDS = 7 * 86_400
_KEEP_ALIVE_SECONDS = 20
_MAX_UNPUBLISHED = 10_000
_LARGE_PAYLOAD_BYTES = 16 << 10  # ends a batch, which so stays small
_MAX_PAYLOAD_BYTES = 4 << 20


class MqttFeed(Link):
    """One thread reads, stores, acknowledges and publishes, so each batch is what has arrived."""

    kind = "mqtt"

    def __init__(
        self,
        intake: Intake,
        address: Address,
        client_id: str,
        stream: str,
        topics: Sequence[str],
        publish: str | None,
    ) -> None:
        super().__init__(intake, str(address))
        self.address = address
        topics = topics or [address.path.removeprefix("/") or "#"]
        self._patterns = [TopicPattern(topic, stream) for topic in topics]
        self._client_id, self._outlet, self._tls = client_id, publish, _tls(address)
        self._protocol = paho.MQTTv5
        self._route = lru_cache(maxsize=100_000)(self._route_of)
        self._arrived: list[tuple[paho.MQTTMessage, float]] = []
        self._unpublished: deque[tuple[str, bytes, bool]] = deque(maxlen=_MAX_UNPUBLISHED)
        self._n_unreadable = 0
        if publish:
            if set(publish) & set("+#"):
                raise InputError(tr("a topic to publish under has no wildcards, + or #"))
            intake.plant.listeners.append(self._announce)

    def status(self) -> FeedStatus:
        status = super().status()
        unreadable = status.counts["unreadable"] + self._n_unreadable
        return replace(status, counts={**status.counts, "unreadable": unreadable})

    def session(self) -> None:
        client, self._arrived = self._connect(), []
        try:
            while not self.stopping.is_set():
                self._receive(client)
                arrived, self._arrived = self._arrived, []
                self._store(arrived)
                for message, _ in arrived:
                    client.ack(message.mid, message.qos)
                self._publish(client)
        finally:
            client.disconnect()

    def _connect(self) -> paho.Client:
        address, modern = self.address, self._protocol == paho.MQTTv5
        client = paho.Client(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            clean_session=None if modern else False,
            protocol=self._protocol,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message = lambda _, __, message: self._arrived.append((message, time.time()))
        client.username_pw_set(address.user, address.password)
        if self._tls is not None:
            client.tls_set_context(self._tls)
        lasting = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        lasting.SessionExpiryInterval, lasting.ReceiveMaximum = _SESSION_SECONDS, _IN_FLIGHT
        session: dict[str, Any] = {"clean_start": False, "properties": lasting} if modern else {}
        client.connect(address.host, address.port, _KEEP_ALIVE_SECONDS, **session)
        return client

    def _on_connect(self, client: paho.Client, _: Any, __: Any, code: ReasonCode, ___: Any) -> None:
        if code == "Unsupported protocol version":
            self._protocol = paho.MQTTv311
        if code.is_failure:
            raise ConnectionError(str(code))
        # A retained message is old news to a session that is resumed.
        once = SubscribeOptions(
            1, noLocal=True, retainHandling=SubscribeOptions.RETAIN_SEND_IF_NEW_SUB
        )
        how: Any = once if self._protocol == paho.MQTTv5 else 1
        client.subscribe([(pattern.filter, how) for pattern in self._patterns])

    def _on_subscribe(self, _: Any, __: Any, ___: int, codes: list[ReasonCode], ____: Any) -> None:
        for pattern, code in zip(self._patterns, codes, strict=False):
            if code.is_failure:
                raise ConnectionError(f"{pattern.filter}: {code}")
        self.connected()

    def _receive(self, client: paho.Client) -> None:
        """Wait a moment for a message, and then take all that follow it at once."""
        count, code = 0, client.loop(0.1)
        while not code and count < len(self._arrived) < _IN_FLIGHT:
            if len(self._arrived[-1][0].payload) > _LARGE_PAYLOAD_BYTES:
                break
            count, code = len(self._arrived), client.loop_read()
        if code:
            raise ConnectionError(paho.error_string(code))

    def _route_of(self, topic: str) -> tuple[str, str, tuple[str, ...]] | None:
        """A topic's stream and tag, and the names that a row's time may have there."""
        if topic.startswith(f"{self._outlet}/") and topic.endswith(("/health", "/alerts")):
            return None
        for stream, tag in filter(None, (pattern.match(topic) for pattern in self._patterns)):
            inlet = self.intake.inlet(self.intake.plant.setup_for(stream))
            return stream, topic if inlet.place(topic) >= 0 else tag, inlet.schema.names("time")
        return None

    def _store(self, arrived: list[tuple[paho.MQTTMessage, float]]) -> None:
        by_stream = defaultdict(list)
        for message, arrival in arrived:
            if route := self._route(message.topic):
                by_stream[route[0]].append((message, self._readings(message, arrival, *route[1:])))
        for name, messages in by_stream.items():
            try:
                self._store_in(name, [each for each in messages if each[1]])
            except InputError as error:
                if getattr(error, "status", None) == HTTPStatus.SERVICE_UNAVAILABLE:
                    raise  # the broker keeps the messages for the next session
                self._n_unreadable += len(messages)
                self.report(str(error))

    def _store_in(self, name: str, messages: list[tuple[paho.MQTTMessage, list[Reading]]]) -> None:
        """The latest messages are remembered, since a crash may lose their acknowledgement."""
        if not messages:
            return
        marks = np.array([zlib.crc32(m.payload, zlib.crc32(m.topic.encode())) for m, _ in messages])
        marks = marks << 16 | [message.mid for message, _ in messages]
        with self.intake.plant.changing(name, create=True) as stream:
            stored = stream.extras.get("mqtt", marks[:0])
            again = np.array([message.dup for message, _ in messages], bool)
            again[again] = np.isin(marks[again], stored)
            fresh = [r for i in np.flatnonzero(~again).tolist() for r in messages[i][1]]
            self.intake.take(stream, self.kind, fresh)
            stream.extras["mqtt"] = np.concatenate((stored, marks[~again]))[-_IN_FLIGHT:]

    def _readings(
        self, message: paho.MQTTMessage, arrival: float, tag: str, clocks: tuple[str, ...]
    ) -> list[Reading]:
        try:
            if len(message.payload) <= _MAX_PAYLOAD_BYTES:
                return message_readings(message.payload, tag, arrival, clocks)
        except (ValueError, RecursionError):
            pass
        self._n_unreadable += 1
        self.report(
            tr(
                "a message on {topic!r} was no number, JSON reading or JSON row of up to 4 MiB",
                topic=message.topic[:100],
            )
        )
        return []

    def _announce(self, name: str, batch: Batch | None, notices: list[EventDict]) -> None:
        """Publish the latest row's health index, and each notice of an event that has alerted."""
        topic = f"{self._outlet}/{name}"
        if batch is not None:
            last = batch.records[-1]
            state = {"health": float(last["health"]), "alarm": bool(last["alarm"])}
            said = {"row": batch.end_row - 1, "time": time_text(last["time"]), **state}
            self._unpublished.append((f"{topic}/health", msgspec.json.encode(said), True))
        for notice in notices:
            if notice["alert"] or (notice["alerts"] and not notice["open"]):
                self._unpublished.append((f"{topic}/alerts", msgspec.json.encode(notice), False))

    def _publish(self, client: paho.Client) -> None:
        while self._unpublished and client.is_connected():
            topic, payload, retained = self._unpublished[0]
            if client.publish(topic, payload, qos=0 if retained else 1, retain=retained).rc:
                return
            self._unpublished.popleft()


def _tls(address: Address) -> ssl.SSLContext | None:
    trusted, own, key = address.certificates
    if address.scheme != "mqtts":
        if trusted or own:
            raise InputError(tr("certificates are for an address that starts with mqtts://"))
        return None
    try:
        context = ssl.create_default_context(cafile=trusted)
        if own:
            context.load_cert_chain(own, key)
    except ssl.SSLError as error:
        raise InputError(
            tr("the certificates and the key must be PEM files that match: {error}", error=error)
        ) from None
    return context
