"""Freeze a new format: `python -m tests.stored.write model` or `... state`.

Writes a file of every kind from simulated rows, with the results that it must always give. Run it
once, when a format's number goes up. Files of earlier formats are never written again.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import chdir, closing, suppress
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

import eigenlens as el
from eigenlens.cli.app import main
from eigenlens.persist.file import FORMAT_VERSION, read_model
from tests.service.serving import SENSORS, Receiver, Server, simulated

HERE = Path(__file__).parent.resolve()
TAGS = {SENSORS[0]: "inlet probe"}
STATE_OPTIONS = ("--rolling-rows", 20, "--rolling-refresh", 10)


def command(*arguments):
    with suppress(SystemExit):
        main([str(argument) for argument in arguments])


def results(path, rows):
    """What a file gives for these rows, as numbers."""
    if (kind := read_model(path).kind) not in el.__all__:
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "out.png" if "image" in kind.lower() else "out.csv")
            command("compress", path, "--restore", "-o", out)
            if out.suffix == ".csv":
                return pl.read_csv(out).select(SENSORS).to_numpy()
            with Image.open(out) as picture:
                return np.asarray(picture, float)
    model = el.load(path)
    if kind == "Monitor":
        verdicts = model.scan(rows)
        return np.column_stack([verdicts.alarm, verdicts.statistics, verdicts.limits])
    if kind == "Forecaster":
        return model.predict(rows.drop("mode"))
    return np.asarray(model.transform(rows.select(read_model(path).columns)))


def fitted_objects(rows):
    numbers, mode = rows.select(SENSORS), rows["mode"]
    yield "pca", el.PCA(2, scale=True, whiten=True).fit(numbers)
    yield "pca-partial", el.PCA(2).partial_fit(numbers)
    yield "analysis", el.analyze(rows, names={"PC1": "load"})
    for kind in el.RobustPCA, el.ProbabilisticPCA, el.TruncatedSVD, el.FactorAnalysis, el.KernelPCA:
        yield kind.__name__.lower(), kind(2).fit(numbers[:60])
    yield "pursuit", el.PrincipalComponentPursuit().fit(numbers)
    yield "cca", el.CCA(2).fit(numbers[:, :3], numbers[:, 3:])
    yield "multiview", el.MultiViewPCA(2, views={"a": SENSORS[:3], "b": SENSORS[3:]}).fit(numbers)
    yield "mixed", el.MixedPCA(2).fit(rows.drop("time"))
    yield "lda", el.LDA().fit(numbers, mode)
    yield "cleaner", el.Cleaner(outliers="iqr").fit(numbers)
    yield "windows", el.WindowFeatures(16).fit(numbers)
    for model in "ridge", "lstm":
        yield model, el.Forecaster(2, window=4, horizon=2, model=model).fit(rows.drop("mode"))
    rolling = el.RollingPCA(2, window=40, refresh=10)
    rolling.update(numbers)
    yield "rolling", rolling
    yield "monitor", el.Monitor(smooth=3, adapt=True).fit(rows, tags=TAGS).accept(rows[300:])
    yield "monitor-classic", el.Monitor(method="classic").fit(rows)
    yield "monitor-modes", el.Monitor().fit(rows, modes="mode")


def with_modes(records):
    frame = pl.DataFrame(records)
    return frame.with_columns(mode=np.repeat(["idle", "full"], len(frame) // 2))


def write_models():
    (folder := HERE / f"model_{FORMAT_VERSION}").mkdir()
    training, new = with_modes(simulated(600, 1)), with_modes(simulated(40, 2, slice(25, 35)))
    new.write_csv(folder / "rows.csv")
    for name, fitted in fitted_objects(training):
        el.save(fitted, folder / f"{name}.npz")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        ramp = np.indices((16, 24, 3)).T @ [5, 7, 11] % 256
        Image.fromarray(ramp.T.astype(np.uint8)).save("picture.png")
        command("compress", "picture.png", "-o", "picture.npz")
        (folder / "picture.npz").write_bytes(Path("picture.npz").read_bytes())
    command("compress", folder / "rows.csv", "-o", folder / "table.npz")
    known = {path.stem: results(path, new) for path in sorted(folder.glob("*.npz"))}
    np.savez_compressed(folder / "results", **known)
    (folder / "results.npz").rename(folder / "results.zip")


def write_state():
    from eigenlens.service.store.database import FORMAT_VERSION

    (folder := HERE / f"state_{FORMAT_VERSION}").mkdir()
    monitor = el.Monitor(smooth=3, adapt=True).fit(pl.DataFrame(simulated(600, 1)), tags=TAGS)
    el.save(monitor, folder / "model.npz")
    rows = simulated(330, 2, fault=slice(310, None))
    with tempfile.TemporaryDirectory() as name, closing(Receiver()) as dead:
        options = ("--rolling", name, *STATE_OPTIONS, "--webhook", f"http://{dead.host}")
        server = Server(Path(name), folder / "model.npz", *options, "--keep-rows", 20).start()
        server.post("line", rows[:300])
        accept = server.client.post("/streams/line/accept", json={"start": 0, "end": 299})
        accept.raise_for_status()
        server.post("line", rows[300:322])
        server.post("line", rows[322:325], key="last")
        (event,) = server.get("/streams/line/events", open=True)["events"]
        path = f"/streams/line/events/{event['id']}/acknowledge"
        server.client.post(path, json={"comment": "seen"}).raise_for_status()
        server.kill()
        with closing(sqlite3.connect(Path(name, "state"))) as db:
            pragmas = [
                f"PRAGMA {key} = {db.execute(f'PRAGMA {key}').fetchone()[0]};"
                for key in ("application_id", "user_version")
            ]
            (folder / "state.sql").write_text("\n".join([*pragmas, *db.iterdump(), ""]), "utf-8")
            (alerts,) = db.execute("SELECT count(*) FROM alerts").fetchone()
        known = {"last": rows[322:325], "next": rows[325:], "alerts": alerts}
        known["rows"] = server.start().post("line", rows[325:])["rows"]
        known["history"] = server.get("/streams/line/rolling")["history"]
        server.kill()
    (folder / "next.json").write_text(json.dumps(known, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    {"model": write_models, "state": write_state}[sys.argv[1]]()
