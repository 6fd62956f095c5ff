"""The headings under which `--help` lists options, so that the few that matter come first."""

from fnmatch import fnmatchcase

from eigenlens.messages import marked

MAIN = marked("Options:")
_WINDOWS = "smooth window step features amplitudes wavelet level"
_FENCES = "outliers width drop"

_OF_A_COMMAND = {
    "analyze": {
        marked("Predicting the target:"): "model metric lags target-delay group ordered test",
        marked("Rotations, factors and rankings:"): "rotate extraction correlation cutoff reverse",
        marked("Other methods:"): "method view kernel gamma nonzero alpha",
        marked("The report:"): "xlsx no-values color tags name supplementary",
    },
    "check": {marked("Predicting the target:"): "target metric ordered"},
    "features": {
        marked("Clipping outliers:"): f"{_FENCES} train",
    },
    "monitor fit": {
        marked("How the plant is operated:"): "running startup inputs mode asset",
        marked("Alerts:"): "on-delay off-delay alert-severity",
        marked("Drift:"): "adapt* stale-*",
        marked("The classic charts:"): "method k",
        marked("Clipping outliers:"): _FENCES,
        marked("Smoothing and window features:"): _WINDOWS,
    },
    "monitor serve": {
        marked("Alerts:"): "notify webhook public-url",
        marked("Readings tag by tag:"): "every hold wait good-quality tags stream plain-login",
        "MQTT:": "mqtt*",
        "OPC UA:": "opcua*",
    },
}
_OF_EVERY_COMMAND = {
    marked("The rolling model:"): "rolling*",
    marked("Choosing rows and columns:"): "where during except exclude-rows columns exclude",
    marked("Reading the file, where the guess is wrong:"): (
        "id time na sheet header-row sep decimal encoding transpose every good-quality"
    ),
}


def headings(command: str) -> list[str]:
    """A command's headings, in the order of its help."""
    return [MAIN, *_groups(command)]


def heading_of(command: str, flag: str) -> str:
    """The heading of an option.

    >>> heading_of("monitor serve", "--mqtt-key"), heading_of("analyze", "--target")
    ('MQTT:', 'Options:')
    """
    name = flag.lstrip("-")
    for heading, patterns in _groups(command).items():
        if any(fnmatchcase(name, pattern) for pattern in patterns.split()):
            return heading
    return MAIN


def _groups(command: str) -> dict[str, str]:
    return _OF_A_COMMAND.get(command, {}) | _OF_EVERY_COMMAND
