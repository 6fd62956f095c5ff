"""Finding the English that is left in a text that should be Chinese."""

import html
import re

_NOT_PROSE = [
    r"(?s)<(script|style|pre|code)\b.*?</\1>",
    r"(?m)^\s*(eigenlens |el\.).*|`[^`]*`",  # commands
    r'(?<![A-Za-z])--?[a-z][-a-z]*(\s+([a-z:\d]+|"[^"]*"))?',  # options
    r"\w+=('\w+'|\w+)?",  # keywords
    r"[-\w/]*\.(csv|npz|html|json|xlsx|png|onnx)\b|[-\w]*/[-\w/{}]+",  # files
]
_SHOWN = r'<[^>]*?\b(?:aria-label|title|placeholder|alt)="([^"]*)"[^>]*>|<[^>]+>'
NAMES = {
    *("eigenlens", "Excel", "Java", "Script", "Python", "pickle", "analyze", "means"),
    *("Kaiser", "Minka", "Gavish", "Donoho", "Heywood", "Beta", "cos", "det", "gamma", "rbf"),
    *("elbow", "kaiser", "mle", "parallel", "gavish", "donoho", "gcv", "loo", "task", "auto"),
    *("varimax", "oblimin", "log", "snv", "robust", "dbscan", "balanced", "accuracy"),
}
"""Of people and programs, and the values of options."""


def english_in(text, page=False):
    """The words of three letters or more that are not all capitals, and are no names."""
    text = re.sub(_NOT_PROSE[0], " ", text)
    if page:
        text = html.unescape(re.sub(_SHOWN, lambda tag: f" {tag[1] or ''} ", text))
    for pattern in _NOT_PROSE[1:]:
        text = re.sub(pattern, " ", text, flags=re.ASCII)
    return set(re.findall(r"[A-Z][a-z]{2,}|[a-z]{3,}", text)) - NAMES
