"""Every notice as JSON, for a program of the user's."""

import base64
import json
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import quote, unquote, urlsplit

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.service.notify.outbox import Failure
from eigenlens.service.store.events import EventDict, Notice, with_message

TIMEOUT_SECONDS = 5
_CONNECTIONS: dict[str, type[HTTPConnection]] = {"http": HTTPConnection, "https": HTTPSConnection}
_REJECTIONS = (400, 409, 413, 422)  # these blame one alert, which must not hold up the others
_MAX_PAUSE_SECONDS = 3_600
_MAX_ANSWER_BYTES = 4_096


class Webhook:
    """A receiver's address. It may hold secrets, so no message shows more than its host."""

    key = "webhook"
    for_people = False

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url.strip())
            self._connection = _CONNECTIONS[parts.scheme]
            self.label = (parts.hostname or "").encode("idna").decode()
            self._port = parts.port or self._connection.default_port
            if not self.label or " " in self.label:
                raise ValueError
        except (KeyError, ValueError):
            raise InputError(tr("the webhook must be an http:// or https:// address")) from None
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        self._target = quote(target, safe="%/?:@!$&'()*+,;=")
        self._headers = {"Content-Type": "application/json", "User-Agent": "eigenlens"}
        if parts.username:
            pair = unquote(f"{parts.username}:{parts.password or ''}").encode()
            self._headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"

    def wants(self, notice: Notice) -> bool:
        return notice.new

    def send(self, alerts: Sequence[EventDict], base: str) -> Failure | None:
        """Post one alert straight to the address. No redirect is taken."""
        (alert,) = alerts
        headers = {**self._headers, "Idempotency-Key": alert["alert_id"]}
        try:
            with closing(self._connection(self.label, self._port, timeout=TIMEOUT_SECONDS)) as line:
                line.request("POST", self._target, json.dumps(with_message(alert)), headers)
                with line.getresponse() as response:
                    status, wait = response.status, response.getheader("Retry-After", "")
                    answer = response.read(_MAX_ANSWER_BYTES)
        except (OSError, HTTPException) as error:
            return Failure(partial(str, getattr(error, "strerror", None) or type(error).__name__))
        if not 200 <= status < 300:
            return Failure(
                lambda: tr("the receiver answered with status {status}", status=status),
                status in _REJECTIONS,
                _seconds(wait),
            )
        code = error_code(answer)
        return None if code is None else Failure(partial(_chat_advice, code), rejected=True)


def error_code(answer: bytes) -> int | None:
    """The code with which DingTalk, WeCom or Feishu refuses a message, under status 200.

    Other receivers use `code` for success too, with a small number or a word that says so.

    >>> error_code(b'{"errcode": 40008}'), error_code(b'{"code": 200, "msg": "stored"}')
    (40008, None)
    """
    with suppress(ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        fields = json.loads(answer)
        if code := int(fields.get("errcode", 0)):
            return code
        words = str(fields.get("msg") or fields.get("message")).lower()
        if (code := int(fields.get("code", 0))) >= 300 and words not in ("ok", "success", "成功"):
            return code
    return None


def _chat_advice(code: int) -> str:
    return tr(
        "the receiver refused with error code {code}; a chat service does not take the JSON of "
        "--webhook, so give its address to --notify instead",
        code=code,
    )


def _seconds(retry_after: str) -> float:
    """A Retry-After header is a number of seconds or a date."""
    try:
        if retry_after.strip().isdigit():
            return min(int(retry_after), _MAX_PAUSE_SECONDS)
        return min(parsedate_to_datetime(retry_after).timestamp() - time.time(), _MAX_PAUSE_SECONDS)
    except ValueError:
        return 0.0
