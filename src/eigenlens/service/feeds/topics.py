"""Which stream and tag a message's topic stands for."""

import re

from eigenlens.errors import InputError
from eigenlens.messages import tr
from eigenlens.service.limits import check_name

_WILDCARDS = {"{stream}": "(?P<stream>[^/]+)", "{tag}": "(?P<tag>.+)", "+": "[^/]*", "#": ".*"}


class TopicPattern:
    """An MQTT filter in which a level may be {stream} or {tag}, perhaps after `STREAM=`.

    Without {tag}, a topic's last level is its tag. As the last level, {tag} may span several.

    >>> pattern = TopicPattern("site/{stream}/{tag}/pv", "plant")
    >>> pattern.filter, pattern.match("site/line1/TT101/pv"), pattern.match("site/line1")
    ('site/+/+/pv', ('line1', 'TT101'), None)
    >>> TopicPattern("kiln=sensors/#", "plant").match("sensors/north/TT7")
    ('kiln', 'TT7')
    """

    def __init__(self, text: str, stream: str) -> None:
        if named := re.match(r"([^/=]+)=(.*)", text):
            stream, text = named.groups()
        check_name(stream)
        levels = text.split("/")
        plain = "".join(level for level in levels if level not in _WILDCARDS)
        repeated = max(levels.count("{stream}"), levels.count("{tag}")) > 1
        if not text or repeated or "#" in levels[:-1] or re.search(r"[{}+#\0]", plain):
            raise InputError(
                tr(
                    "a topic is written like {example}, where a wildcard fills a whole level and # "
                    "comes last; got {text!r}",
                    example="plant/{stream}/{tag}",
                    text=text,
                )
            )
        self._stream = stream
        self._regex = re.compile("/".join(_WILDCARDS.get(x, re.escape(x)) for x in levels))
        levels[-1] = levels[-1].replace("{tag}", "#")
        self.filter = "/".join("+" if level.startswith("{") else level for level in levels)

    def match(self, topic: str) -> tuple[str, str] | None:
        """The stream and the tag, if the topic fits."""
        if (found := self._regex.fullmatch(topic)) is None:
            return None
        named = found.groupdict()
        return named.get("stream", self._stream), named.get("tag", topic.rpartition("/")[2])
