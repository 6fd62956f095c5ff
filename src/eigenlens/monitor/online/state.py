"""All that a stream remembers."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from eigenlens.core.blocks import Floats
from eigenlens.monitor.model.charts import Memory
from eigenlens.monitor.online.adaptation import Adaptation, Staleness
from eigenlens.monitor.online.faults import Fault, RecentPeaks
from eigenlens.monitor.online.glitches import Glitches
from eigenlens.monitor.online.health import SensorHealth
from eigenlens.monitor.online.log import EventLog
from eigenlens.monitor.online.rounding import Rounding
from eigenlens.monitor.online.trends import Trend
from eigenlens.monitor.operation.live import OperatingState
from eigenlens.preprocess.signals.steps import Carry

if TYPE_CHECKING:
    from eigenlens.monitor.operation.fleet import Machine


@dataclass(eq=False)
class StreamState:
    """All that a stream remembers. Its arrays are replaced, and never changed in place.

    `past` holds the standardised rows that the lags need, `carry` what smoothing and windows need,
    and `drifts` the adaptation by mode. `fingerprint` names the version that all this belongs to.
    `onsets` holds the times of the rows at which sensors last changed or fell silent, and
    `cut_windows` counts the windows in a row that a break in time has cut short. A fleet keeps
    a state for each of its `machines`.
    """

    fingerprint: str
    health: SensorHealth
    rows: int = 0
    time: int | None = None
    mode: str = ""
    unknown_mode: bool = False
    past: Floats | None = None
    carry: Carry | None = None
    memory: Memory = ()
    fault: Fault | None = None
    staleness: Staleness = field(default_factory=Staleness)
    drifts: dict[str, Adaptation] = field(default_factory=dict)
    log: EventLog = field(default_factory=EventLog)
    rounding: Rounding | None = None
    peaks: RecentPeaks = field(default_factory=RecentPeaks)
    trends: dict[str, Trend] = field(default_factory=dict)
    onsets: dict[int, int] = field(default_factory=dict)
    cut_windows: int = 0
    stopped: bool = False
    operating: OperatingState = field(default_factory=OperatingState)
    machines: "dict[str, Machine]" = field(default_factory=dict)
    glitches: Glitches = field(default_factory=Glitches)
