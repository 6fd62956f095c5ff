"""MkDocs hooks: put the pages at the top of the repository, and every public name, into the site.

The manual is written to be read in the repository, so its links are paths there.
"""

import posixpath
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

import eigenlens

ROOT = Path(__file__).parent.parent
OUTSIDE = {page.name: page.name for page in ROOT.glob("*.md")} | {"README.md": "index.md"}
"""The pages that are not in docs/, and their names in the site."""
_LINK = re.compile(r"\[([^\]]*)\]\(([^)#:]+)(#[^)]*)?\)")


def on_files(files: Files, config: Any) -> Files:
    for source, name in OUTSIDE.items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    folder = "" if page.file.src_uri in OUTSIDE.values() else "docs"
    markdown = _LINK.sub(lambda link: _site_link(folder, *link.groups("")), markdown)
    return markdown + _api() if page.file.src_uri == "api.md" else markdown


def _site_link(folder: str, text: str, target: str, anchor: str) -> str:
    """A link within the site; or the text alone, for a file of the repository that is no page."""
    path = posixpath.normpath(posixpath.join(folder, target))
    if path in OUTSIDE or path.startswith("docs/") or not (ROOT / path).exists():
        return f"[{text}]({OUTSIDE.get(path, path.removeprefix('docs/'))}{anchor})"
    return text


def _api() -> str:
    sections: dict[str, list[str]] = {"Functions": [], "Estimators": [], "Results and errors": []}
    for name in sorted(eigenlens.__all__, key=str.lower):
        kind = "Estimators" if hasattr(getattr(eigenlens, name), "fit") else "Results and errors"
        sections["Functions" if name.islower() else kind].append(f"::: eigenlens.{name}")
    sections["What estimators share"] = [f"::: {path}" for path in _shared_bases()]
    return "".join(
        f"\n## {title}\n\n" + "\n\n".join(lines) + "\n" for title, lines in sections.items()
    )


def _shared_bases() -> list[str]:
    """The project's own bases of the estimators, whose methods are then described once."""
    public = [getattr(eigenlens, name) for name in eigenlens.__all__]
    bases = {base for each in public if hasattr(each, "fit") for base in each.__mro__[1:]}
    paths = (f"{base.__module__}.{base.__name__}" for base in bases)
    return sorted(path for path in paths if path.startswith("eigenlens."))
