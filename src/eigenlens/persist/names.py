"""The names under which files store results, and the classes that those names stand for today.

A stored name, of a type or of a field, never changes. The class may move or be renamed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Stored:
    """Where a stored type lives, as `module:Class` under `eigenlens`.

    `fields` maps a stored field's name to the attribute's, where the two differ. A field that a
    file lacks takes the class's default, unless `persist.migrations` supplies it.
    """

    home: str
    fields: Mapping[str, str] = field(default_factory=dict)


STORED = {
    "Decomposition": Stored("core.decomposition:Decomposition"),
    "Moments": Stored("core.moments:Moments"),
    "Rotation": Stored("core.rotation:Rotation"),
    "AlignerState": Stored("io.align.aligner:AlignerState"),
    "TagReadings": Stored("io.align.aligner:TagReadings"),
    "TimeGrid": Stored("io.align.grid:TimeGrid"),
    "Watermark": Stored("io.align.watermark:Watermark"),
    "CanonicalFit": Stored("methods.cca.fit:CanonicalFit"),
    "SecondVariates": Stored("methods.cca.steps:SecondVariates"),
    "FactorFit": Stored("methods.factor.fit:FactorFit"),
    "KernelFit": Stored("methods.kernel.fit:KernelFit", {"filler": "imputer"}),
    "Kernel": Stored("methods.kernel.kernels:Kernel"),
    "Expansion": Stored("methods.kernel.solvers:Expansion"),
    "MixedFit": Stored("methods.mixed.fit:MixedFit"),
    "MultiViewFit": Stored("methods.multiview.fit:MultiViewFit"),
    "Distances": Stored("methods.pca.steps:Distances"),
    "RotatedScores": Stored("methods.pca.steps:RotatedScores"),
    "PLSFit": Stored("methods.pls.fit:PLSFit"),
    "Responses": Stored("methods.pls.steps:Responses"),
    "Uncertainty": Stored("methods.probabilistic.steps:Uncertainty"),
    "LatentModel": Stored("methods.probabilistic.fit:LatentModel"),
    "PursuitFit": Stored("methods.pursuit.fit:PursuitFit"),
    "RobustFit": Stored("methods.robust.fit:RobustFit"),
    "RobustDistances": Stored("methods.robust.steps:RobustDistances"),
    "SparseFit": Stored("methods.sparse.fit:SparseFit"),
    "TruncatedFit": Stored("methods.truncated.fit:TruncatedFit"),
    "DiscriminantFit": Stored("methods.lda.fit:DiscriminantFit"),
    "Variates": Stored("methods.variates:Variates", {"filler": "imputer"}),
    "Machine": Stored("monitor.operation.fleet:Machine"),
    "OperatingState": Stored("monitor.operation.live:OperatingState"),
    "ModeCentres": Stored("monitor.operation.modes:ModeCentres"),
    "Compensation": Stored("monitor.operation.plan:Compensation"),
    "Operation": Stored("monitor.operation.plan:Operation"),
    "Response": Stored("monitor.operation.response:Response"),
    "Baseline": Stored("monitor.model.baseline:Baseline", {"habits": "profile"}),
    "FitNote": Stored("monitor.model.baseline:FitNote"),
    "Learned": Stored("monitor.model.baseline:MonitorFit"),
    "Scaling": Stored("monitor.model.scaling:Scaling"),
    "AlertSettings": Stored("monitor.model.alerting:AlertSettings"),
    "LevelChart": Stored("monitor.model.levels:LevelChart"),
    "Relations": Stored("monitor.model.relations:Relations"),
    "Settings": Stored("monitor.model.baseline:MonitorSettings"),
    "Version": Stored("monitor.model.baseline:Version", {"note": "comment", "notes": "findings"}),
    "PredictiveCharts": Stored("monitor.model.charts:PredictiveCharts"),
    "ClassicCharts": Stored("monitor.model.classic:ClassicCharts"),
    "Predictor": Stored("monitor.model.autoregression:VectorAutoregression"),
    "Drift": Stored("monitor.online.adaptation:Adaptation", {"pace": "slope"}),
    "Staleness": Stored("monitor.online.adaptation:Staleness"),
    "StreamState": Stored("monitor.online.state:StreamState"),
    "Glitches": Stored("monitor.online.glitches:Glitches"),
    "RecentPeaks": Stored("monitor.online.faults:RecentPeaks"),
    "Rounding": Stored("monitor.online.rounding:Rounding"),
    "Trend": Stored("monitor.online.trends:Trend"),
    "Evidence": Stored("monitor.online.diagnosis:ContributionTotals"),
    "Event": Stored("monitor.online.events:Event"),
    "EventLog": Stored("monitor.online.log:EventLog"),
    "Suspect": Stored("monitor.online.events:Suspect"),
    "Fault": Stored("monitor.online.faults:Fault", {"evidence": "totals"}),
    "Habits": Stored(
        "monitor.model.profile:SensorProfile", {"hold": "frozen_rows", "pause": "silent_rows"}
    ),
    "Health": Stored("monitor.online.health:SensorHealth", {"gaps": "missing"}),
    "RollingState": Stored("monitor.rolling.estimator:RollingState"),
    "Window": Stored("monitor.rolling.window:Window"),
    "Model": Stored("persist.model:Model"),
    "Tag": Stored("persist.model:Tag"),
    "Cleaning": Stored("preprocess.signals.cleaner:Cleaning"),
    "Fences": Stored("preprocess.signals.fences:Fences"),
    "Reduction": Stored("preprocess.signals.reduction:Reduction"),
    "Carry": Stored("preprocess.signals.steps:Carry"),
    "Steps": Stored("preprocess.signals.steps:Steps"),
    "Windows": Stored("preprocess.signals.windows:Windows"),
    "Comparison": Stored("table.conditions:Comparison"),
    "Condition": Stored("table.conditions:Condition"),
    "RowSelection": Stored("table.selection:RowSelection"),
    "Treatment": Stored("preprocess.treatments:Treatment"),
    "Column": Stored("table.schema:Column"),
    "Schema": Stored("table.schema:Schema", {"fill_values": "sentinels"}),
    "Grouping": Stored("tasks.cluster.grouping:Grouping"),
    "Composite": Stored("tasks.rank.composite:Composite"),
    "PackedImage": Stored("tasks.compress.image:PackedImage"),
    "Packed": Stored("tasks.compress.pack:Packed"),
    "PackedTable": Stored("tasks.compress.table:PackedTable", {"gaps": "missing"}),
    "Autoregression": Stored("tasks.forecast.autoregression:Autoregression"),
    "DailyCycle": Stored("tasks.forecast.daily_cycle:DailyCycle"),
    "ScoreForecast": Stored("tasks.forecast.fit:ScoreForecast"),
    "Lstm": Stored("tasks.forecast.lstm:Lstm"),
    "KernelHead": Stored("tasks.predict.heads:KernelHead"),
    "LinearHead": Stored("tasks.predict.heads:LinearHead"),
    "Lags": Stored("tasks.predict.lags:Lags"),
    "Prediction": Stored("tasks.predict.prediction:Prediction"),
}
