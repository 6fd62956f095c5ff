"""A component in the words of its leading variables."""

from collections.abc import Sequence

from eigenlens.messages import tr
from eigenlens.report.wording import series


def component_phrase(
    along: Sequence[str], against: Sequence[str], *, numbered: bool, general: bool
) -> str:
    """Name the variables that go `along` with a component, and those that go `against` them.

    `numbered` variables are named by bare numbers. Nearly all follow a `general` component.

    >>> component_phrase(["flow", "speed"], ["level"], numbered=False, general=False)
    'flow and speed against level'
    """
    if not along:
        return tr("a direction in which nothing varies")
    names = series(along[:3] if general and not against else along)
    if numbered:
        names = tr("columns {numbers}", numbers=names)
    if against:
        return tr("{variables} against {opposed}", variables=names, opposed=series(against))
    if general:
        return tr("nearly all columns moving together, led by {variables}", variables=names)
    if len(along) > 1:
        return tr("{variables} moving together", variables=names)
    return tr("mostly {variable}", variable=names)
