"""`eigenlens monitor serve`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eigenlens.cli.console import note
from eigenlens.cli.feed_options import takes_feeds
from eigenlens.cli.options import Port, model_argument, parse_n_components
from eigenlens.cli.rolling_options import RollingComponents, RollingRefresh, RollingRows
from eigenlens.messages import tr

if TYPE_CHECKING:
    from eigenlens.service.feeds.running import FeedOptions

SERVE_MODULES = ("fastapi", "msgspec", "prometheus_client", "uvicorn")
_TRY_AGAIN = 75  # EX_TEMPFAIL


@takes_feeds
def command(
    model: Annotated[str, model_argument("A monitor, or a PCA model.")],
    feeds: Callable[[], "FeedOptions"],
    port: Port = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but a loopback address needs a token.")
    ] = "127.0.0.1",
    state: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The SQLite state; by default MODEL's name with .state."),
    ] = None,
    token_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Holds the clients' token; or set EIGENLENS_TOKEN."),
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL",
            envvar="EIGENLENS_NOTIFY",
            help="Send alerts to people by chat or e-mail; high=URL for the worst only. "
            "Repeat it, or set the variable, with spaces between addresses.",
        ),
    ] = None,
    public_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where people reach the pages, for the links in alerts."),
    ] = None,
    webhook: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="EIGENLENS_WEBHOOK",
            help="Post alerts here. Use the variable for an address that holds a secret.",
        ),
    ] = None,
    stream_model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=FILE", help="Another model for a stream, or for those that match pump*."
        ),
    ] = None,
    keep_rows: Annotated[
        int, typer.Option(min=1, max=10**12, metavar="N", help="The rows kept of each stream.")
    ] = 100_000,
    rolling: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep a rolling PCA a stream, with its k in a file here."),
    ] = None,
    rolling_rows: RollingRows = 1_000,
    rolling_refresh: RollingRefresh = "1h",
    rolling_k: RollingComponents = "90%",
) -> None:
    """Score rows over HTTP, with a control room, alerts, and a state that survives a crash."""
    import os
    from functools import partial

    from eigenlens.errors import import_extra

    for module in (*SERVE_MODULES, "apprise") if notify else SERVE_MODULES:
        import_extra(module, "serve")
    from eigenlens.monitor.rolling.estimator import RollingPCA
    from eigenlens.service.server import AddressUnavailable, Options, serve

    token = os.environ.get("EIGENLENS_TOKEN")
    if token_file is not None:
        token = token_file.read_text(encoding="utf-8-sig", errors="replace").strip()
    state = state or Path(f"{model.removesuffix('.npz')}.state")
    new_rolling = partial(
        RollingPCA, parse_n_components(rolling_k), window=rolling_rows, refresh=rolling_refresh
    )
    options = Options(
        model=Path(model),
        state=state,
        host=host,
        port=port,
        token=token,
        webhook=webhook,
        kept_rows=keep_rows,
        rolling_folder=rolling,
        rolling=new_rolling,
        stream_models=stream_model or (),
        notify=notify or (),
        public_url=public_url,
        feeds=feeds(),
    )

    def announce(address: str) -> None:
        note(
            tr(
                "Serving {model} at {address} with its state in {state}",
                model=model,
                address=address,
                state=state,
            )
        )

    try:
        serve(options, announce)
    except AddressUnavailable as error:
        note(tr("Error: {message}", message=error))
        raise typer.Exit(_TRY_AGAIN) from error
