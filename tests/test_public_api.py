"""What is public says what it returns, and no class name has two meanings."""

import inspect
import re
from collections import Counter
from pathlib import Path

import pytest

import eigenlens


def public_functions(name):
    """The function of this name, or the class's public methods that this package defines."""
    public = getattr(eigenlens, name)
    if not inspect.isclass(public):
        return [public]
    methods = inspect.getmembers(public, inspect.isroutine)
    return [
        method
        for key, method in methods
        if not key.startswith("_")
        and str(getattr(method, "__module__", "")).startswith("eigenlens")
    ]


def is_documented(function):
    text = function.__doc__ or ""
    if function.__annotations__["return"] is None:
        return bool(text)
    return bool(re.search(r"\n *Returns\n *-------\n *\S", text))


@pytest.mark.parametrize("name", eigenlens.__all__)
def test_public_functions_and_methods_say_what_they_return(name):
    assert [f.__qualname__ for f in public_functions(name) if not is_documented(f)] == []


@pytest.mark.parametrize("name", [name for name in eigenlens.__all__ if name.islower()])
def test_the_type_that_a_function_returns_is_exported(name):
    returned = getattr(eigenlens, name).__annotations__["return"]
    if getattr(returned, "__module__", "").startswith("eigenlens"):
        assert getattr(eigenlens, returned.__name__) is returned


def test_no_class_name_has_two_meanings():
    package = Path(eigenlens.__file__).parent
    namesakes = package / "decomposition"  # these stand in for scikit-learn's, under its names
    sources = [path for path in package.rglob("*.py") if path.parent != namesakes]
    text = "\n".join(path.read_text(encoding="utf-8") for path in sources)
    counts = Counter(re.findall(r"^class (\w+)", text, re.M))
    assert [name for name, count in counts.items() if count > 1] == []
