"""The views of a table: groups of columns that the user names, or that their names show."""

import re
from collections import defaultdict
from collections.abc import Mapping

from eigenlens.errors import InputError
from eigenlens.io.options import pick_columns
from eigenlens.messages import marked, setting, tr
from eigenlens.methods.interface import ViewSpec
from eigenlens.methods.multiview.fit import Views, find_views
from eigenlens.table.table import Table

_MAX_TITLE = 24
_REST = marked("the other columns")


def table_views(table: Table, spec: ViewSpec | None, max_views: int) -> Views:
    """The views that were given and the other columns as one more, or else groups by prefix."""
    names = table.columns
    if not spec:
        return _by_prefix(names)
    spec = [spec] if isinstance(spec, str) else spec
    if not isinstance(spec, Mapping):
        spec = dict(_titled(view, number, table) for number, view in enumerate(spec, 1))
    views = find_views(spec, names, len(names))
    rest = tuple(sorted(set(range(len(names))).difference(*views.values())))
    return views | {_REST: rest} if rest and len(views) < max_views else views


def view_title(name: str) -> str:
    """What to call a view in a report. Its name is also a key, and so is in no language."""
    return tr(_REST) if name == _REST else name


def _titled(view: object, number: int, table: Table) -> tuple[str, object]:
    """A view's title and members. One written as a short text is called by it."""
    if not isinstance(view, str):
        return f"view {number}", view
    named = pick_columns([view], table.schema.names(), setting("views"), table.schema.descriptions)
    members = [name for name in named if name in table.columns] or named
    return view if len(view) <= _MAX_TITLE else f"view {number}", members


def _by_prefix(names: tuple[str, ...]) -> Views:
    groups = defaultdict(list)
    for j, name in enumerate(names):
        groups[re.split(r"[\W_\d]", name.strip())[0]].append(j)
    if len(groups) < 2 or min(map(len, groups.values())) < 2:
        raise InputError(
            tr(
                "this method needs groups of columns, and their names show none; give each with "
                '{views}, as A,B,C or as a pattern such as "{prefix}*"',
                views=setting("views"),
                prefix=names[0][:3],
            )
        )
    return {prefix or "unnamed": tuple(members) for prefix, members in groups.items()}
