"""Start the feeds that the command asks for, having refused what is wrong with their settings."""

import hashlib
import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from eigenlens.errors import InputError, import_extra
from eigenlens.io.align.grid import parse_step
from eigenlens.io.align.quality import good_codes
from eigenlens.messages import tr
from eigenlens.service.feeds.intake import FeedSettings, Intake
from eigenlens.service.feeds.link import Address, Certificates, Link
from eigenlens.service.guard import is_loopback
from eigenlens.service.plant import Plant
from eigenlens.table.tags import read_tags


@dataclass(frozen=True, repr=False)
class Peer:
    """A broker or a server, as the command names it. It has no `repr`, for its password."""

    url: str
    password: str | None = None
    certificates: Certificates = field(default_factory=Certificates)
    plain_login: bool = False

    def address(self, ports: Mapping[str, int]) -> Address:
        """Its address, unless a password would leave this machine unencrypted and unasked."""
        address = Address.of(self.url, ports, self.password, self.certificates)
        encrypted = address.scheme == "mqtts" or address.certificates.own is not None
        if address.password and not (encrypted or self.plain_login or is_loopback(address.host)):
            raise InputError(
                tr(
                    "the password for {address} would cross the network unencrypted; use mqtts:// "
                    "or --opcua-cert, or on a network that you trust give --plain-login",
                    address=address,
                )
            )
        return address


@dataclass(frozen=True)
class FeedOptions:
    """The command's options about readings."""

    every: str | None = None
    hold: str | None = None
    wait: str | None = None
    good_quality: str | None = None
    tags: Path | None = None
    stream: str = "plant"
    mqtt: Peer | None = None
    topics: tuple[str, ...] = ()
    publish: str | None = None
    client_id: str | None = None
    opcua: Peer | None = None
    simulated: bool = False


@contextmanager
def feeding(plant: Plant, options: FeedOptions, state: Path) -> Iterator[tuple[Intake, list[Link]]]:
    """The intake, and the links to the plant, which the caller starts. Leaving stops them."""
    intake = Intake(plant, _settings(plant, options))
    links = list(_links(intake, options, state))
    with ExitStack() as stack:
        for link in links:
            intake.inlet(plant.setup_for(options.stream))  # refuses a model without a time step
            stack.callback(link.stop)
        yield intake, links


def _settings(plant: Plant, options: FeedOptions) -> FeedSettings:
    spans = (options.every, options.hold, options.wait)
    every, hold, wait = (None if text is None else parse_step(text) for text in spans)
    good = () if options.good_quality is None else good_codes(options.good_quality)
    setups = (plant.setup, *plant.by_pattern.values())
    names = [name for setup in setups for name in setup.schema.names()]
    listed = {} if options.tags is None else read_tags(options.tags, names)
    addresses = {name: tag.address for name, tag in listed.items() if tag.address}
    return FeedSettings(every, hold, wait, good, addresses)


def _links(intake: Intake, options: FeedOptions, state: Path) -> Iterator[Link]:
    if peer := options.mqtt:
        import_extra("paho.mqtt", "mqtt")
        from eigenlens.service.feeds import mqtt

        address = peer.address(mqtt.PORTS)
        client_id = options.client_id or _client_id(state)
        yield mqtt.MqttFeed(
            intake, address, client_id, options.stream, options.topics, options.publish
        )
    if peer := options.opcua:
        import_extra("asyncua", "opcua")
        from eigenlens.service.feeds import opcua

        address = peer.address(opcua.PORTS)
        yield opcua.OpcUaFeed(intake, address, options.stream)
    if options.simulated:
        from eigenlens.service.feeds.simulator import Simulator

        yield Simulator(intake)


def _client_id(state: Path) -> str:
    """The same after a restart, so that the session is resumed. Any broker takes 23 letters."""
    place = f"{socket.gethostname()} {state.resolve()}".encode(errors="replace")
    return f"eigenlens{hashlib.sha256(place).hexdigest()[:14]}"
