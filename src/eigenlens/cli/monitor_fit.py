"""`eigenlens monitor fit`."""

from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from eigenlens.cli import signal_options as signal
from eigenlens.cli.console import progress, show, show_json, show_notes
from eigenlens.cli.operation_options import Asset, Inputs, Running
from eigenlens.cli.options import (
    Files,
    Json,
    ModelOutput,
    TagsFile,
    choice,
    option,
    parse_n_components,
    parse_share,
    reads_tables,
)
from eigenlens.io.options import ReadOptions
from eigenlens.messages import tr

if TYPE_CHECKING:
    from eigenlens.monitor.estimator import Monitor
    from eigenlens.monitor.online.events import Severity
    from eigenlens.table.table import Table


@reads_tables
def command(
    files: Files,
    reading: ReadOptions,
    output: ModelOutput,
    false_alarm_rate: Annotated[
        str, option("SHARE", "The share of normal rows that may alarm.")
    ] = "1%",
    method: Annotated[
        str, choice("NAME", "predictive, or classic for T² and SPE with textbook limits.")
    ] = "predictive",
    n_components: Annotated[
        str, option("K", "Components, for the classic charts and the stale event.", "-k")
    ] = "90%",
    tags: TagsFile = None,
    mode: Annotated[
        str | None, option("COL", "The operating mode's column, or auto; each gets a model.")
    ] = None,
    running: Running = None,
    startup: Annotated[
        str | None, option("N", "The rows, or a time such as 30min, not judged after a stop.")
    ] = None,
    inputs: Inputs = None,
    asset: Asset = None,
    outliers: signal.Outliers = None,
    width: signal.Width = None,
    drop: signal.Drop = False,
    adapt: Annotated[
        bool, typer.Option("--adapt", help="Let the model follow slow drift.")
    ] = False,
    adapt_rows: Annotated[int, option("N", "Drift is slow if it takes many times N rows.")] = 100,
    stale_threshold: Annotated[
        str | None, option("SHARE", "Fix the reconstruction error that makes a batch stale.")
    ] = None,
    stale_batches: Annotated[
        int, option("N", "The model is stale after N bad batches in a row.")
    ] = 5,
    stale_rows: Annotated[int, option("N", "The rows in such a batch.")] = 50,
    on_delay: Annotated[
        str | None, option("N", "The rows in alarm, or a time such as 10min, before an alert.")
    ] = None,
    off_delay: Annotated[
        str | None, option("N", "The quiet rows, or the time, after which a fault closes.")
    ] = None,
    alert_severity: Annotated[
        str, choice("LEVEL", "The least severity that alerts: low, medium or high.")
    ] = "medium",
    smooth: signal.Smooth = 1,
    window: signal.Window = None,
    step: signal.Step = None,
    features: signal.Features = None,
    amplitudes: signal.Amplitudes = 10,
    wavelet: signal.Wavelet = "db4",
    level: signal.Level = 3,
    json: Json = False,
) -> None:
    """Learn normal behaviour from rows in which the plant ran well, and save the monitor."""
    from eigenlens.io.atomic import replacing
    from eigenlens.io.read import input_paths
    from eigenlens.monitor.estimator import Monitor
    from eigenlens.monitor.report.text import fit_lines
    from eigenlens.monitor.training.first_fit import TrainingParams
    from eigenlens.persist.file import dump_model
    from eigenlens.persist.replacing import refuse_replacing
    from eigenlens.report.terminal import paragraph

    steps = signal.chosen_steps(
        smooth, window, step, features, amplitudes, wavelet, level, usual=("mean", "variance")
    )
    rate = parse_share(false_alarm_rate, "--false-alarm-rate")
    stale = None if stale_threshold is None else parse_share(stale_threshold, "--stale-threshold")
    monitor = Monitor(
        rate, method=method, n_components=parse_n_components(n_components), smooth=steps.smooth,
        windows=steps.windows, adapt=adapt, adapt_rows=adapt_rows, stale_threshold=stale,
        stale_batches=stale_batches, stale_rows=stale_rows, on_delay=on_delay, off_delay=off_delay,
        alert_severity=cast("Severity", alert_severity),
    )  # fmt: skip
    with (
        replacing(output, [*input_paths(files), *filter(None, [tags])]) as draft,
        progress(tr("Fitting")),
    ):
        refuse_replacing(output, "Monitor")
        params = TrainingParams(
            mode, tags, running, startup, inputs or (), asset, outliers, width, drop
        )
        monitor.fit(table := params.table(files, reading), **vars(params))
        with draft.open("wb") as file:
            dump_model(monitor.to_model(), file)
    if json:
        show_json(_described(monitor, table))
        return
    show("\n".join(map(paragraph, [*fit_lines(monitor), tr("Saved {output}.", output=output)])))
    show_notes((*table.notes, *monitor.notes))


def _described(monitor: "Monitor", table: "Table") -> dict[str, Any]:
    limits = {mode: monitor.limits(mode) for mode in monitor.modes}
    return {
        "rows": table.n_rows,
        "columns": {"used": monitor.sensors, "set_aside": monitor.layout.schema.set_aside},
        "missing_cells": table.missing_cells,
        "method": monitor.settings.method,
        "false_alarm_rate": monitor.settings.false_alarm_rate,
        "held_out_false_alarm_rate": monitor.held_out_rate,
        "false_alerts_a_week": monitor.false_alerts_a_week,
        "limits": limits.get("", limits),
        "modes": [mode for mode in monitor.modes if mode],
        "running": monitor.operation.running and str(monitor.operation.running),
        "startup_rows": monitor.operation.startup_rows,
        "inputs": monitor.operation.inputs,
        "assets": monitor.assets,
        "notes": [*table.notes, *monitor.notes],
    }
