"""An adapting monitor with tags and two versions, which holds the constants of its limits."""

import eigenlens as el
from tests.stored.fixtures import TAGS, training_rows


def write(path):
    rows = training_rows()
    el.save(el.Monitor(smooth=3, adapt=True).fit(rows, tags=TAGS).accept(rows[300:]), path)


def results(path, rows):
    verdicts = el.load(path).scan(rows)
    return {name: getattr(verdicts, name) for name in ("alarm", "statistics", "limits", "suspect")}
