"""Fetching sources, from a server of the test's own."""

import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kafl_fuzzer_horus.build import debian, qemu_source
from kafl_fuzzer_horus.build.sources import Archive, Source
from kafl_fuzzer_horus.errors import HorusError

pytestmark = pytest.mark.usefixtures("private_cache")


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        super().do_GET()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("HORUS_MIRROR", raising=False)
    folder = tmp_path / "served"
    (folder / "mirror").mkdir(parents=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.folder, server.requests = folder, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def source(server):
    """Two releases, `new` and `old`, each of which holds its name."""
    archives = []
    for name in ("new", "old"):
        (server.folder / name).write_text(name)
        archives.append(Archive(f"{server.url}/{name}", hashlib.sha256(name.encode()).hexdigest()))
    return Source("Thing 1", "thing", [], archives, "THING_SOURCE")


def from_debian(folder):
    (folder / "file").write_text("Debian's")
    return folder / "file"


def dropped_by_debian(_):
    raise HorusError("it is gone")


def test_the_cache_comes_first_unless_its_file_is_cut(source, server):
    assert source.origin() == server.url.removeprefix("http://")
    assert source.tarball().read_text() == "new"
    assert (source.origin(), source.tarball().read_text()) == ("the cache", "new")
    assert server.requests == ["/new"]
    source.tarball().write_text("n")
    assert source.tarball().read_text() == "new"


@pytest.mark.parametrize(
    ("has_mirror", "downloads", "expected"),
    [
        (True, [dropped_by_debian, from_debian], "Debian's"),
        (True, [dropped_by_debian], "new"),
        (False, [from_debian], "new"),
    ],
)
def test_the_systems_mirror_comes_next(source, monkeypatch, has_mirror, downloads, expected):
    monkeypatch.setattr(debian, "has_mirror", lambda: has_mirror)
    assert replace(source, from_debian=downloads).tarball().read_text() == expected


def test_a_file_with_the_wrong_hash_is_passed_over(source, server):
    (server.folder / "new").write_text("changed")
    assert source.tarball().read_text() == "old"


def test_a_failure_names_each_try_and_keeps_nothing(source, server, private_cache):
    (server.folder / "new").write_text("changed")
    (server.folder / "old").unlink()
    message = r"(?s)HORUS_MIRROR.*THING_SOURCE.*new has the wrong SHA-256.*old: File not found"
    with pytest.raises(HorusError, match=message):
        source.tarball()
    assert {file.name for file in private_cache.rglob("*") if file.is_file()} <= {"lock"}


@pytest.mark.parametrize("kind", ["url", "folder"])
def test_a_users_mirror_replaces_all_other_places(source, server, monkeypatch, kind):
    monkeypatch.setattr(debian, "has_mirror", lambda: True)
    monkeypatch.setenv("HORUS_MIRROR", f"{getattr(server, kind)}/mirror")
    (server.folder / "mirror/old").write_text("old")
    assert replace(source, from_debian=[from_debian]).tarball().read_text() == "old"
    assert all(path.startswith("/mirror/") for path in server.requests)


def test_a_named_tarball_is_used_as_it_is(source, server, monkeypatch, tmp_path):
    monkeypatch.setenv("THING_SOURCE", str(tmp_path / "mine"))
    with pytest.raises(HorusError, match=r"THING_SOURCE names .* not a file"):
        source.tarball()
    (tmp_path / "mine").write_text("1")
    first = source.identity()
    (tmp_path / "mine").write_text("12")
    assert source.identity() != first
    assert (source.tarball(), server.requests) == (tmp_path / "mine", [])


def qemu_tarball(folder, version):
    file = folder / f"qemu_{version}+ds.orig.tar.xz"
    with tarfile.open(file, "w:xz") as tar:
        member = tarfile.TarInfo("qemu/VERSION")
        member.size = len(version)
        tar.addfile(member, io.BytesIO(version.encode()))
    return file


@pytest.mark.parametrize("version", ["10.0.2", "10.0.14"])
def test_releases_of_the_series_are_taken(tmp_path, version):
    qemu_source.unpack(qemu_tarball(tmp_path, version), tmp_path / "tree")
    assert (tmp_path / "tree/VERSION").read_text() == version


@pytest.mark.parametrize("version", ["9.2.4", "10.0.1", "10.0.90", "10.1.3", "11.0.2"])
def test_other_releases_are_refused(tmp_path, version):
    with pytest.raises(HorusError, match=f"needs QEMU 10.0.2 or a later .* is {version}"):
        qemu_source.unpack(qemu_tarball(tmp_path, version), tmp_path / "tree")


def test_a_new_release_that_the_hooks_do_not_fit_is_passed_over(source, monkeypatch):
    monkeypatch.setattr(debian, "has_mirror", lambda: True)
    monkeypatch.setattr(
        debian, "download_upstream_source", lambda *words: qemu_tarball(words[-1], "10.0.40")
    )
    assert replace(source, from_debian=qemu_source.QEMU.from_debian).tarball().read_text() == "new"
