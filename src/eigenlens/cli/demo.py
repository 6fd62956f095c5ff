"""`eigenlens demo`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import eigenlens
from eigenlens.cli.analyze import present
from eigenlens.cli.console import note, show
from eigenlens.cli.folders import OUTPUT_ROOT, Folder
from eigenlens.cli.monitor_serve import SERVE_MODULES
from eigenlens.cli.options import Json, Port
from eigenlens.errors import InputError, import_extra
from eigenlens.messages import tr

_DEMOS = ("iris", "plant", "live")


def command(
    which: Annotated[
        str,
        typer.Argument(
            metavar="[iris|plant|live]",
            help="Analyse the Iris flowers, monitor a simulated plant, or watch that live.",
        ),
    ] = "iris",
    output: Folder = None,
    json: Json = False,
    port: Port = 8000,
) -> None:
    """Do the main job on built-in data."""
    folder = Path(output) if output else OUTPUT_ROOT / f"demo-{which}"
    if which not in _DEMOS:
        raise InputError(tr("the demos are iris, plant and live; got {name!r}", name=which))
    if json and which != "iris":
        raise InputError(tr("--json is for the iris demo"))
    if which == "live":
        if output:
            raise InputError(tr("the live demo keeps no files"))
        _live(port)
        return
    if which == "plant":
        from eigenlens.monitor.demo import demo_plant

        show(demo_plant(folder))
        return
    analysis = eigenlens.analyze(_flowers(), title=tr("Iris flowers"))
    present(analysis, analysis.write(folder), json=json)


def _live(port: int) -> None:
    from tempfile import TemporaryDirectory

    for module in SERVE_MODULES:
        import_extra(module, "serve")
    from eigenlens.monitor.rolling.estimator import RollingPCA
    from eigenlens.service.feeds.running import FeedOptions
    from eigenlens.service.feeds.simulator import fit_simulated
    from eigenlens.service.server import Options, serve

    def announce(address: str) -> None:
        note(
            tr(
                "Open {address} to see the control room. Two simulated lines report tag by tag, "
                "and a probe of line2 starts to drift. Ctrl-C ends it.",
                address=address,
            )
        )

    with TemporaryDirectory() as folder:
        model, state = Path(folder, "simulated.npz"), Path(folder, "simulated.state")
        fit_simulated(model)
        options = Options(
            model=model,
            state=state,
            host="127.0.0.1",
            port=port,
            token=None,
            webhook=None,
            kept_rows=20_000,
            rolling_folder=None,
            rolling=RollingPCA,
            feeds=FeedOptions(simulated=True),
        )
        serve(options, announce)


def _flowers() -> Any:
    """Anderson's 150 flowers, from the copy that comes with scikit-learn."""
    import polars as pl
    from sklearn.datasets import load_iris

    iris = load_iris()
    names = [name.removesuffix(" (cm)") for name in iris.feature_names]
    flowers = pl.DataFrame(iris.data, schema=names, orient="row")
    return flowers.with_columns(species=iris.target_names[iris.target])
