"""Alerts and their all-clears for people, by chat or e-mail, through Apprise."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyFormat

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.monitor.online.events import SEVERITIES, Severity, at_least
from eigenlens.service.notify.outbox import Failure
from eigenlens.service.notify.report import Message, alert_message, summary_message, trial_message
from eigenlens.service.store.events import EventDict, Notice

# Apprise knows the addresses that WeCom, Teams and Slack hand out, and not these.
_AS_HANDED_OUT = {
    r"^https://oapi\.dingtalk\.com/robot/send\?access_token=(\w+)$": r"dingtalk://\1",
    r"^https://open\.feishu\.cn/open-apis/bot/v2/hook/([\w-]+)/?$": r"feishu://\1",
}
_SHORT_NAMES = {"NotifyWorkflows": "Teams", "NotifyWeComBot": "WeCom"}
_MIN_SECRET_CHARACTERS = 4
_RATE_LIMIT_SECONDS = 60  # chat services count messages a minute, and Apprise hides Retry-After


@dataclass(repr=False)
class People:
    """One `--notify` address. It gets the alerts of at least the severity `least`."""

    key: str
    label: str
    least: Severity
    url: str
    service: Apprise
    for_people: bool = True

    def wants(self, notice: Notice) -> bool:
        return self._reached_by(notice.urgency) and not self._reached_by(notice.told)

    def send(self, alerts: Sequence[EventDict], base: str) -> Failure | None:
        one = len(alerts) == 1
        return self._tell(alert_message(alerts[0], base) if one else summary_message(alerts, base))

    def try_out(self, base: str) -> Failure | None:
        return self._tell(trial_message(base))

    def _reached_by(self, severity: Severity | None) -> bool:
        return severity is not None and at_least(severity, self.least)

    def _tell(self, message: Message) -> Failure | None:
        """Send plain text, which Apprise escapes for a service that reads markup."""
        with self.service.notify(
            message.body, message.title, message.kind, body_format=NotifyFormat.TEXT
        ) as result:
            if result:
                return None
            said = [entry.message for entry in result.logs() if entry.level != "INFO"]
        if not said:
            return Failure(lambda: tr("the service did not take the message"))
        pause = _RATE_LIMIT_SECONDS if re.search(r"\b429\b", said[0]) else 0
        return Failure(partial(str, self._without_secrets(said[0])), pause=pause)

    def _without_secrets(self, text: str) -> str:
        parts = re.findall(r"[^/:@?&=]+", self.url.partition("://")[2])
        for part in sorted({*parts, *map(unquote, parts)}, key=len, reverse=True):
            if len(part) >= _MIN_SECRET_CHARACTERS:
                text = text.replace(part, "…")
        return text[:200]


def people_at(addresses: Sequence[str]) -> list[People]:
    """One destination for each `URL` or `SEVERITY=URL`.

    Each is known by its service and its place among those, so that alerts which wait for a wrong
    address go to the corrected one.
    """
    logging.getLogger("apprise").propagate = False  # its messages can quote an address
    found: list[People] = []
    counts: Counter[str] = Counter()
    for number, address in enumerate(addresses, 1):
        least = next((s for s in SEVERITIES if address.startswith(f"{s}=")), SEVERITIES[0])
        url = address.removeprefix(f"{least}=").strip()
        for pattern, spelling in _AS_HANDED_OUT.items():
            url = re.sub(pattern, spelling, url)
        asset = AppriseAsset(app_id="eigenlens", app_desc="eigenlens", image_url_mask="")
        if (plugin := Apprise.instantiate(url, asset)) is None:
            raise InputError(
                tr(
                    "address {number} of --notify is not one that Apprise knows; write it like "
                    "dingtalk://TOKEN or mailtos://USER:PASSWORD@HOST?to=ADDRESS, after low=, "
                    "medium= or high= if you wish. A program's own address goes to --webhook",
                    number=number,
                )
            )
        name = _SHORT_NAMES.get(type(plugin).__name__, str(plugin.service_name))
        counts[name] += 1
        label = name if counts[name] == 1 else f"{name} {counts[name]}"
        key = f"{type(plugin).__name__} {counts[name]}"
        found.append(People(key, label, least, url, Apprise(plugin)))
    return found
