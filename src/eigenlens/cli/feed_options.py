"""The options of `monitor serve` that concern readings and feeds."""

import os
import re
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eigenlens.cli.options import with_options
from eigenlens.errors import InputError
from eigenlens.messages import tr

if TYPE_CHECKING:
    from eigenlens.service.feeds.running import FeedOptions, Peer


def _option(metavar: str, about: str, kind: Any = str, envvar: str | None = None) -> Any:
    return Annotated[kind | None, typer.Option(metavar=metavar, help=about, envvar=envvar)]


def _file(about: str) -> Any:
    return Annotated[
        Path | None, typer.Option(metavar="FILE", help=about, exists=True, dir_okay=False)
    ]


_OPTIONS = {
    "every": _option("STEP", "The time step of rows made from readings; by default the model's."),
    "hold": _option("SPAN", "Hold a tag's last value this long; by default as learned for each."),
    "wait": _option("SPAN", "Wait this long for late readings; by default two steps, or 5s."),
    "good_quality": _option("CODES", "The quality codes of good readings, such as 0,1.", list[str]),
    "tags": _file("A tag list with each tag's OPC UA node or MQTT topic."),
    "stream": _option("NAME", "The stream that feeds go to; by default plant."),
    "plain_login": Annotated[
        bool | None,
        typer.Option("--plain-login", help="Let a feed's password cross the network unencrypted."),
    ],
    "mqtt": _option("URL", "Subscribe to mqtt://user@host, or mqtts://.", envvar="EIGENLENS_MQTT"),
    "mqtt_topic": _option(
        "PATTERN", "Such as site/{stream}/{tag}; repeat it for more. By default all.", list[str]
    ),
    "mqtt_publish": _option("TOPIC", "Publish the health index and alerts under this topic."),
    "mqtt_client_id": _option("NAME", "Names the session; by default from the host and state."),
    "mqtt_password_file": _file("Holds the password; or set EIGENLENS_MQTT_PASSWORD."),
    "mqtt_trust": _file("The certificate of the broker's authority; by default the system's."),
    "mqtt_cert": _file("This client's certificate."),
    "mqtt_key": _file("That certificate's key."),
    "opcua": _option("URL", "Subscribe to opc.tcp://user@host:4840.", envvar="EIGENLENS_OPCUA"),
    "opcua_password_file": _file("Holds the password; or set EIGENLENS_OPCUA_PASSWORD."),
    "opcua_trust": _file("The server's certificate; no other server is then accepted."),
    "opcua_cert": _file("This client's certificate, to sign and encrypt."),
    "opcua_key": _file("That certificate's key."),
}


def takes_feeds(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options. It calls `feeds` for them, once it has found its extra."""

    @wraps(command)
    def wrapped(**given: Any) -> None:
        chosen = {name: given.pop(name) for name in _OPTIONS}
        command(feeds=partial(_feed_options, chosen), **given)

    return with_options(wrapped, "feeds", _OPTIONS)


def _feed_options(given: dict[str, Any]) -> "FeedOptions":
    from eigenlens.service.feeds.running import FeedOptions

    return FeedOptions(
        **{name: given[name] for name in ("every", "hold", "wait", "tags")},
        good_quality=",".join(codes) if (codes := given["good_quality"]) else None,
        stream=given["stream"] or FeedOptions.stream,
        mqtt=_peer("mqtt", given),
        topics=tuple(given["mqtt_topic"] or ()),
        publish=given["mqtt_publish"],
        client_id=given["mqtt_client_id"],
        opcua=_peer("opcua", given),
    )


def _peer(kind: str, given: dict[str, Any]) -> "Peer | None":
    from eigenlens.service.feeds.link import Certificates
    from eigenlens.service.feeds.running import Peer

    url, variable = given[kind], f"EIGENLENS_{kind.upper()}"
    if not url:
        for name in (name for name in given if name.startswith(kind) and given[name]):
            option = "--" + name.replace("_", "-")
            raise InputError(tr("{option} needs {needed}", option=option, needed=f"--{kind} URL"))
        return None
    if url != os.environ.get(variable) and re.search(r"//[^/@]*:.*@", url):
        raise InputError(
            tr(
                "everyone on this machine can read a command line; leave the password out of the "
                "address, and set {variable} or give {option}",
                variable=f"{variable}_PASSWORD",
                option=f"--{kind}-password-file",
            )
        )
    password = os.environ.get(f"{variable}_PASSWORD")
    if file := given[f"{kind}_password_file"]:
        password = file.read_text(encoding="utf-8-sig", errors="replace").strip("\r\n")
    files = (given[f"{kind}_{part}"] for part in ("trust", "cert", "key"))
    return Peer(url, password, Certificates(*files), bool(given["plain_login"]))
