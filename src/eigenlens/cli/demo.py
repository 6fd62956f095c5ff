"""`eigenlens demo`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import eigenlens
from eigenlens.cli.analyze import Folder, present
from eigenlens.cli.console import show
from eigenlens.cli.folders import OUTPUT_ROOT
from eigenlens.cli.options import Json
from eigenlens.messages import tr


class Demo(StrEnum):
    IRIS = "iris"
    PLANT = "plant"


def command(
    which: Annotated[
        Demo,
        typer.Argument(
            metavar="[iris|plant]", help="Analyse the Iris flowers, or monitor a simulated plant."
        ),
    ] = Demo.IRIS,
    output: Folder = None,
    json: Json = False,
) -> None:
    """Do the main job on built-in data."""
    folder = Path(output) if output else OUTPUT_ROOT / f"demo-{which}"
    if which is Demo.PLANT:
        if json:
            raise typer.BadParameter(tr("it is for the iris demo"), param_hint="--json")
        from eigenlens.monitor.demo import demo_plant

        show(demo_plant(folder))
        return
    analysis = eigenlens.analyze(_flowers(), title=tr("Iris flowers"))
    present(analysis, analysis.write(folder), json=json)


def _flowers() -> Any:
    """Anderson's 150 flowers, from the copy that comes with scikit-learn."""
    import polars as pl
    from sklearn.datasets import load_iris

    iris = load_iris()
    names = [name.removesuffix(" (cm)") for name in iris.feature_names]
    flowers = pl.DataFrame(iris.data, schema=names, orient="row")
    return flowers.with_columns(species=iris.target_names[iris.target])
