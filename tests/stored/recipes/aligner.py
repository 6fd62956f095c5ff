"""An aligner in the middle of a step, as the service stores it, with a model's time grid."""

from dataclasses import replace

import numpy as np

from eigenlens.io.align.aligner import Aligner, TagReadings
from eigenlens.io.align.grid import TimeGrid
from eigenlens.persist.file import dump_model, read_model
from eigenlens.persist.model import Model
from eigenlens.table.schema import Schema

TAGS = ("a", "b", "c")


def write(path):
    schema = replace(Schema.of(TAGS), grid=TimeGrid(10, 2, 1, {"b": 2}, bridge=1, good=("0",)))
    aligner = Aligner(schema.grid, TAGS)
    aligner.push(
        TagReadings(np.array([0, 1, 2, 0, 0]), np.array([2, 1, 4, 12, 23]), np.arange(5.0))
    )
    with path.open("wb") as file:
        dump_model(Model("Aligner", {}, aligner.state, 3, TAGS, schema), file)


def results(path, rows):
    model = read_model(path)
    aligner = Aligner(model.schema.grid, TAGS, model.fitted)
    aligned = aligner.push(TagReadings(np.array([2, 0, 0]), np.array([42, 62, 72]), np.ones(3)))
    return {"values": aligned.values, "held": aligned.held}
