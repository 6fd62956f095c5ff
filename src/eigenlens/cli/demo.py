"""`eigenlens demo`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from eigenlens.cli.analyze import OUTPUT_ROOT, Folder, present
from eigenlens.cli.console import show
from eigenlens.cli.options import Json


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
            raise typer.BadParameter("it is for the iris demo", param_hint="--json")
        from eigenlens.api.plant import demo_plant

        show(demo_plant(folder))
        return
    from eigenlens.api.iris import analyze_iris

    analysis = analyze_iris()
    present(analysis, analysis.write(folder), json=json)
