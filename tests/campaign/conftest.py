import pytest


@pytest.fixture
def work(tmp_path):
    return tmp_path / "work"


@pytest.fixture
def fuzz(kafl, guest, work):
    """`fuzz(name, *arguments)` runs a campaign on that guest in `work`, with --horus."""

    def run(name, *arguments, **options):
        target = ["--horus", "--kernel", guest(name)]
        return kafl("fuzz", *target, "-w", work, "--seed", 1, *arguments, **options)

    return run


@pytest.fixture
def seeds(tmp_path):
    """`seeds(*inputs)` gives the arguments for a folder of them."""

    def write(*inputs):
        folder = tmp_path / "seeds"
        folder.mkdir(exist_ok=True)
        for number, data in enumerate(inputs):
            (folder / str(number)).write_bytes(data)
        return "--seed-dir", folder

    return write
