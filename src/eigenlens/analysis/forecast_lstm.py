"""Train PyTorch's LSTM on windows. What is kept of it is plain arrays, so saving needs no pickle."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from eigenlens.analysis.forecast_windows import Windows
from eigenlens.core.blocks import Floats
from eigenlens.errors import import_extra

_BATCH = 128
_EPOCH_WINDOWS = 20_000  # a long record is sampled afresh each epoch
_VALIDATION_SHARE = 0.15
_PATIENCE = 5
_LEAST_GAIN = 1e-3
_LEARNING_RATE = 1e-2


@dataclass(frozen=True, eq=False)
class Lstm:
    """A trained network, and its validation loss after each epoch."""

    weights: dict[str, Floats]
    losses: Floats

    def predict(self, past: Floats) -> Floats:
        torch = import_extra("torch", "torch")
        horizon, channels = self.weights["skip.gain"].shape
        network = _network(channels, horizon, self.weights["head.weight"].shape[1], seed=0)
        network.load_state_dict({name: torch.tensor(w) for name, w in self.weights.items()})
        with torch.no_grad():
            return np.asarray(_forward(network, past).numpy(), np.float64)


def fit_lstm(windows: Windows, hidden: int, max_epochs: int, seed: int) -> Lstm:
    """Train until the latest windows, which are held out, stop improving; keep the best epoch."""
    torch = import_extra("torch", "torch")
    first_held = len(windows) - max(1, int(_VALIDATION_SHARE * len(windows)))
    # Neighbouring windows share rows of their future, so a horizon's worth is left between.
    training = windows[: max(first_held - windows.horizon + 1, first_held // 2)]
    validation = windows[first_held:].thinned(_EPOCH_WINDOWS // 5)
    network = _network(windows.series.shape[1], windows.horizon, hidden, seed)
    optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE, fused=True)
    slowing = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=1)
    shuffle = np.random.default_rng(seed)
    losses: list[float] = []
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        for _ in bar.track(range(max_epochs), description="Training the LSTM"):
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
    return bool(earlier) and min(recent) > min(earlier) * (1 - _LEAST_GAIN)


def _network(channels: int, horizon: int, hidden: int, seed: int) -> Any:
    torch = import_extra("torch", "torch")
    with torch.random.fork_rng(devices=[]):  # the user's own random numbers stay as they were
        torch.default_generator.manual_seed(seed)
        layers = {
            "lstm": torch.nn.LSTM(channels, hidden, batch_first=True),
            "head": torch.nn.Linear(hidden, horizon * channels),
            "skip": torch.nn.ParameterDict({"gain": torch.ones(horizon, channels)}),
        }
    return torch.nn.ModuleDict(layers).float()


def _forward(network: Any, past: Floats) -> Any:
    """An LSTM's output is bounded; a share of the last row lets it follow a level never seen."""
    rows = import_extra("torch", "torch").from_numpy(past.astype(np.float32, copy=False))
    _, (state, _) = network.lstm(rows)
    gain = network.skip["gain"]
    return network.head(state[-1]).view(-1, *gain.shape) + gain * rows[:, -1:]


def _loss(network: Any, batch: Windows) -> Any:
    forecast = _forward(network, batch.past)
    return (forecast - forecast.new_tensor(batch.future)).square().mean()


def _batches(windows: Windows) -> list[Windows]:
    return [windows[start : start + _BATCH] for start in range(0, len(windows), _BATCH)]


def _train_epoch(network: Any, optimiser: Any, windows: Windows) -> None:
    clip = import_extra("torch", "torch").nn.utils.clip_grad_norm_
    for batch in _batches(windows):
        optimiser.zero_grad()
        _loss(network, batch).backward()
        clip(network.parameters(), 1.0)
        optimiser.step()
