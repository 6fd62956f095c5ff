"""The options of the rolling model, which `monitor run` and `monitor serve` share."""

from typing import Annotated

import typer

RollingRows = Annotated[
    int, typer.Option(metavar="N", help="The rolling model covers the latest N rows.")
]
RollingRefresh = Annotated[
    str,
    typer.Option(metavar="N", help="Refresh it every N rows, or by the data's clock: 15min, 1h."),
]
RollingComponents = Annotated[
    str,
    typer.Option(
        "--rolling-k", metavar="K", help="Its k: a share (90%), a count or a rule's name."
    ),
]
