"""The options that say how a plant is operated."""

from typing import Annotated

from eigenlens.cli.options import option

Running = Annotated[
    str | None, option("COND", 'When the plant runs, such as "speed > 5". Other rows are stopped.')
]
Inputs = Annotated[
    list[str] | None, option("A,B", "Load, ambient and set points: judge the rest given these.")
]
Asset = Annotated[
    str | None, option("COL", "The column that names the machine, in a file of several.")
]
