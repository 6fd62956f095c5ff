"""An adapting monitor with tags, two versions, notes and the constants of its limits."""

import eigenlens as el
from tests.stored.fixtures import TAGS, training_rows


def write(path):
    rows = training_rows()
    rows[100, "level"] = 500.0  # a spike, of which the fit makes a note
    el.save(el.Monitor(smooth=3, adapt=True).fit(rows, tags=TAGS).accept(rows[300:]), path)


def results(path, rows):
    verdicts = el.load(path).scan(rows)
    return {name: getattr(verdicts, name) for name in ("alarm", "statistics", "limits", "suspect")}
