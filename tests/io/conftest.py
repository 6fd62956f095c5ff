import pytest


@pytest.fixture
def file(tmp_path):
    """Writes lines of text to a new file, and gives its path."""

    def write(*lines):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write
