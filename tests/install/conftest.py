import pytest


@pytest.fixture
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HORUS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
