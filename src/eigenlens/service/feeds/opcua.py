"""Readings from an OPC UA server. It is only browsed, read and subscribed to: never written to."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from asyncua import ua
from asyncua.client.client import Client
from asyncua.common.node import Node
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.uaerrors import UaStatusCodeError, UaStringParsingError
from cryptography import x509

from eigenlens.errors import InputError, listing
from eigenlens.io.align.grid import SECOND
from eigenlens.io.align.watermark import NEVER
from eigenlens.messages import tr
from eigenlens.service.feeds.intake import Intake
from eigenlens.service.feeds.link import Address, Link
from eigenlens.service.feeds.payloads import Reading
from eigenlens.service.limits import check_name
from eigenlens.service.plain import EPOCH, MICROSECOND

PORTS = {"opc.tcp": 4840}
_PERIOD = 0.2  # seconds between the server's deliveries, and between transactions
_QUEUE_SIZE = 1_000  # changes of one node that the server keeps between deliveries
_MAX_BROWSED = 20_000
_MAX_FILLED_ROWS = 100_000
_FILL_CELLS = 100_000  # rows times tags that are asked of the history at once
_STEADY_ROWS = 100


class OpcUaFeed(Link):
    """Subscribes to the nodes of one stream's tags, and fills outages from their history."""

    kind = "opcua"

    def __init__(self, intake: Intake, address: Address, stream: str) -> None:
        super().__init__(intake, str(address))
        self.address = address
        check_name(stream)
        _, own, _ = certificates = address.certificates
        if any(certificates) and not all(certificates):
            raise InputError(
                tr(
                    "a secure connection needs --opcua-cert, --opcua-key, and the server's "
                    "certificate as --opcua-trust"
                )
            )
        self._stream, self._inlet = stream, intake.inlet(intake.plant.setup_for(stream))
        self._uri = _application_uri(own) if own else None
        self._tags: dict[Node, str] = {}
        self._arrived: list[Reading] = []
        self._ended: Any = None
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # `report` says what fails, once

    def session(self) -> None:
        asyncio.run(self._session())

    def datachange_notification(self, node: Node, _: Any, data: Any) -> None:
        """asyncua calls this with each change."""
        if node in self._tags:
            self._arrived.append(_reading(self._tags[node], data.monitored_item.Value))

    def status_change_notification(self, status: Any) -> None:
        """asyncua calls this when the server ends the subscription."""
        self._ended = status

    async def _session(self) -> None:
        self._tags, self._arrived, self._ended = {}, [], None
        async with await self._client() as client:
            self._tags = await self._find_nodes(client)
            await self._fill(client)
            await self._subscribe(client)
            await self._fill(client)  # what came while a long outage was being filled
            self.connected()
            if lacking := [tag for tag in self._inlet.tags if tag not in self._tags.values()]:
                self.report(tr("the server has no node for {tags}", tags=listing(lacking)))
            heard: set[str] = set()
            while not self.stopping.is_set() and self._ended is None:
                await asyncio.sleep(_PERIOD)
                arrived, self._arrived = self._arrived, []
                await self._store(self._freshened(arrived, heard))
                await client.nodes.server_state.read_value()  # fails once the server is gone

    async def _client(self) -> Client:
        address, (trusted, own, key) = self.address, self.address.certificates
        client = Client(f"{address}{address.path}", timeout=10)
        client.name = client.description = "eigenlens"
        client.session_timeout = 60_000  # servers allow few sessions, and a crash leaves one behind
        if address.user:
            client.set_user(address.user)
            client.set_password(address.password or "")
        if own and key:
            client.application_uri = self._uri or client.application_uri
            await client.set_security(
                SecurityPolicyBasic256Sha256,
                own,
                key,
                server_certificate=str(trusted),
            )
        return client

    async def _find_nodes(self, client: Client) -> dict[Node, str]:
        """A tag's node is the one in the tag list, or else the variable that has its name."""
        nodes, namespaces = {}, await client.get_namespace_array()
        for tag in self._inlet.tags:
            with suppress(UaStringParsingError, ValueError):
                address = self._inlet.addresses.get(tag, tag)
                if address.startswith("nsu="):
                    uri, _, rest = address.removeprefix("nsu=").partition(";")
                    address = f"ns={namespaces.index(uri)};{rest}"
                nodes[client.get_node(address)] = tag
        if unplaced := set(self._inlet.tags) - {*nodes.values(), *self._inlet.addresses}:
            nodes |= await _browse(client, unplaced)
        if not nodes:
            raise InputError(
                tr("the server has no node for {tags}", tags=listing(self._inlet.tags))
            )
        return nodes

    async def _subscribe(self, client: Client) -> None:
        """A reading is sent for a new timestamp too, or a frozen sensor would look held."""
        subscription = await client.create_subscription(1_000 * _PERIOD, self)
        interval = min(self._inlet.grid.step // 2, SECOND) / 1_000
        changes = ua.DataChangeFilter(Trigger=ua.DataChangeTrigger.StatusValueTimestamp)
        items = [
            ua.MonitoredItemCreateRequest(
                ua.ReadValueId(node.nodeid, AttributeIds.Value),
                ua.MonitoringMode.Reporting,
                ua.MonitoringParameters(handle, interval, changes, _QUEUE_SIZE, True),
            )
            for handle, node in enumerate(self._tags, 1)
        ]
        results = await subscription.create_monitored_items(items)
        pairs = zip(self._tags.items(), results, strict=True)
        self._tags = dict(pair for pair, result in pairs if not isinstance(result, ua.StatusCode))

    async def _fill(self, client: Client) -> None:
        """Read the history from the first row that is still open to the server's latest values."""
        grid, plant, name = self._inlet.grid, self.intake.plant, self._stream
        with plant.changing(name, create=True) as stream:
            state = self._inlet.aligner(stream).state
        if state.watermark.row == NEVER:
            return
        first = max(state.next_row, state.watermark.row - self._inlet.wait)
        latest = max(map(_time, await client.read_attributes(self._tags)))
        end = (latest - (grid.offset - grid.early)) // grid.step + 1
        size, nodes = max(_FILL_CELLS // len(self._tags), 1), dict(self._tags)
        for row in range(max(first, end - _MAX_FILLED_ROWS), end, size):
            start = EPOCH + (row * grid.step + grid.offset - grid.early) * MICROSECOND
            stop, found = start + size * grid.step * MICROSECOND, []
            for node, tag in list(nodes.items()):
                try:
                    values = await node.read_raw_history(start, stop, return_bounds=False)
                except UaStatusCodeError:  # it has no history
                    del nodes[node]
                else:
                    found += [_reading(tag, value) for value in values]
            await self._store(found)
            if self.stopping.is_set():
                return

    def _freshened(self, arrived: list[Reading], heard: set[str]) -> list[Reading]:
        """A node's first value is its present one, though a setpoint's may be dated months ago."""
        latest = {reading.tag: float(reading.time) for reading in arrived}
        now = min(sorted(latest.values())[-2:], default=0)  # one node's clock may be wrong
        for reading in arrived:
            if reading.tag not in heard:
                heard.add(reading.tag)
                if now - float(reading.time) > _STEADY_ROWS * self._inlet.grid.step:
                    reading.time = now
        return arrived

    async def _store(self, readings: list[Reading]) -> None:
        """The server delivers node by node, so each delivery is put in time order."""

        def store() -> None:
            with self.intake.plant.changing(self._stream, create=True) as stream:
                self.intake.take(stream, self.kind, sorted(readings, key=lambda r: float(r.time)))

        if readings:
            await asyncio.to_thread(store)


async def _browse(client: Client, tags: Iterable[str]) -> dict[Node, str]:
    """The variables with these names or text identifiers, nearest to the Objects folder first."""
    wanted, found = {tag.casefold(): tag for tag in tags}, {}
    waiting, seen = deque([client.nodes.objects]), {client.nodes.server.nodeid}
    while waiting and wanted and len(seen) < _MAX_BROWSED:
        for child in await waiting.popleft().get_children_descriptions():
            node = client.get_node(child.NodeId)
            if child.NodeClass == ua.NodeClass.Variable:
                names = (str(child.NodeId.Identifier), child.BrowseName.Name)
                for name in {name.casefold() for name in names} & wanted.keys():
                    found[node] = wanted.pop(name)
            elif child.NodeClass == ua.NodeClass.Object and node.nodeid not in seen:
                seen.add(node.nodeid)
                waiting.append(node)
    return found


def _reading(tag: str, data: ua.DataValue) -> Reading:
    value = data.Value.Value if data.Value is not None else None
    good = data.StatusCode is None or data.StatusCode.is_good()
    return Reading(
        tag, _time(data), value if good and isinstance(value, int | float | str) else None
    )


def _time(data: ua.DataValue) -> int:
    """The source's time if it gave one, in microseconds."""
    stamps = (data.SourceTimestamp, data.ServerTimestamp, datetime.now(UTC))
    given = (stamp.replace(tzinfo=stamp.tzinfo or UTC) for stamp in stamps if stamp)
    return int((next(stamp for stamp in given if stamp > EPOCH) - EPOCH) // MICROSECOND)


def _application_uri(path: Path) -> str | None:
    """A server refuses a client whose name is not the one in its certificate."""
    content = path.read_bytes()
    load = x509.load_pem_x509_certificate if b"BEGIN" in content else x509.load_der_x509_certificate
    try:
        names = load(content).extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (ValueError, x509.ExtensionNotFound):
        raise InputError(
            tr("{path} must be a certificate with a URI among its alternative names", path=path)
        ) from None
    return next(iter(names.get_values_for_type(x509.UniformResourceIdentifier)), None)
