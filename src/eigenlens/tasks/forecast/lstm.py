"""Train PyTorch's LSTM on windows. It is kept as plain arrays, so saving needs no pickle.

An LSTM's output is bounded, so alone it cannot follow a level that it never saw. As in LSTNet (Lai
and others, 2018), one linear filter, shared by all channels, passes each channel's past around it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from eigenlens.core.blocks import Floats
from eigenlens.errors import import_extra
from eigenlens.messages import tr
from eigenlens.tasks.forecast.autoregression import LagWindows

_BATCH = 128
_EPOCH_WINDOWS = 20_000  # a long record is sampled afresh each epoch
_VALIDATION_SHARE = 0.15
_FILTER_SAMPLES = 20_000
_PATIENCE = 5
_MIN_GAIN = 1e-3
_LEARNING_RATE = 5e-3
_WEIGHT_DECAY = 5e-4


@dataclass(frozen=True, eq=False)
class Lstm:
    """A trained network, and its validation loss after each epoch."""

    weights: dict[str, Floats]
    losses: Floats

    def predict(self, past: Floats) -> Floats:
        torch = import_extra("torch", "torch")
        hidden = self.weights["head.weight"].shape[1]
        network = _network(past.shape[2], hidden, self.weights["skip.filter"], random_state=0)
        network.load_state_dict({name: torch.tensor(w) for name, w in self.weights.items()})
        with torch.no_grad():
            return np.asarray(_forward(network, past).numpy(), np.float64)


def fit_lstm(windows: LagWindows, hidden: int, max_epochs: int, random_state: int) -> Lstm:
    """Train until the latest windows, which are held out, stop improving; keep the best epoch."""
    torch = import_extra("torch", "torch")
    first_held = len(windows) - max(1, int(_VALIDATION_SHARE * len(windows)))
    # Neighbouring windows share rows of their future, so a horizon's worth is left between.
    training = windows[: max(first_held - windows.horizon + 1, first_held // 2)]
    validation = windows[first_held:].thinned(_EPOCH_WINDOWS // 5)
    network = _network(windows.series.shape[1], hidden, _shared_filter(training), random_state)
    decayed = [*network.lstm.parameters(), *network.head.parameters()]
    groups = [
        {"params": decayed, "weight_decay": _WEIGHT_DECAY},
        {"params": network.skip.parameters()},
    ]
    optimiser = torch.optim.Adam(groups, _LEARNING_RATE, fused=True)
    slowing = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=1)
    shuffle = np.random.default_rng(random_state)
    losses: list[float] = []
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        for _ in bar.track(range(max_epochs), description=tr("Training the LSTM")):
            order = shuffle.permutation(len(training))[:_EPOCH_WINDOWS]
            _train_epoch(network, optimiser, training[order])
            with torch.no_grad():
                losses.append(sum(float(_loss(network, b)) * len(b) for b in _batches(validation)))
            slowing.step(losses[-1])
            if np.argmin(losses) == len(losses) - 1:
                best = {name: w.numpy().copy() for name, w in network.state_dict().items()}
            if _stalled(losses):
                break
    return Lstm(best, np.array(losses) / len(validation))


def _stalled(losses: list[float]) -> bool:
    earlier, recent = losses[:-_PATIENCE], losses[-_PATIENCE:]
    return bool(earlier) and min(recent) > min(earlier) * (1 - _MIN_GAIN)


def _shared_filter(windows: LagWindows) -> Floats:
    """Where the filter starts: the least-squares one, (horizon, length)."""
    windows = windows.thinned(1 + _FILTER_SAMPLES // windows.series.shape[1])
    past = windows.past.swapaxes(1, 2).reshape(-1, windows.length).astype(np.float64)
    future = windows.future.swapaxes(1, 2).reshape(-1, windows.horizon)
    return np.asarray(np.linalg.lstsq(past, future, rcond=1e-3)[0].T)


def _network(channels: int, hidden: int, skip: Floats, random_state: int) -> Any:
    torch = import_extra("torch", "torch")
    with torch.random.fork_rng(devices=[]):  # the user's own random numbers stay as they were
        torch.default_generator.manual_seed(random_state)
        layers = {
            "lstm": torch.nn.LSTM(channels, hidden, batch_first=True),
            "head": torch.nn.Linear(hidden, len(skip) * channels),
            "skip": torch.nn.ParameterDict({"filter": torch.tensor(skip)}),
        }
    return torch.nn.ModuleDict(layers).float()


def _forward(network: Any, past: Floats) -> Any:
    rows = import_extra("torch", "torch").from_numpy(past.astype(np.float32, order="C"))
    _, (state, _) = network.lstm(rows)
    passed = network.skip["filter"] @ rows
    return passed + network.head(state[-1]).view(passed.shape)


def _loss(network: Any, batch: LagWindows) -> Any:
    forecast = _forward(network, batch.past)
    return (forecast - forecast.new_tensor(batch.future)).square().mean()


def _batches(windows: LagWindows) -> list[LagWindows]:
    return [windows[start : start + _BATCH] for start in range(0, len(windows), _BATCH)]


def _train_epoch(network: Any, optimiser: Any, windows: LagWindows) -> None:
    clip = import_extra("torch", "torch").nn.utils.clip_grad_norm_
    for batch in _batches(windows):
        optimiser.zero_grad()
        _loss(network, batch).backward()
        clip(network.parameters(), 1.0)
        optimiser.step()
