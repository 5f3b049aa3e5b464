import pytest

from pylm.sizes import SIZES


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def save(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(SIZES, "chunk_rows", 200)
    monkeypatch.setattr(SIZES, "most_spooled_bytes", 5_000)
