"""Reads a campaign back for a resume, and mends what a power cut has damaged."""

from collections.abc import Iterator

from kafl_fuzzer_horus.campaign.corpus import Corpus
from kafl_fuzzer_horus.workdir import store
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.journal import Journal
from kafl_fuzzer_horus.workdir.records import KINDS, Accepted


def saved_inputs(workdir: WorkDir, corpus: Corpus) -> Iterator[Accepted | bytes]:
    """All that the work directory holds. An input that has lost its metadata comes as bytes.

    Apply each to `corpus` before taking the next: lost metadata is made anew from it.
    """
    journal = Journal(workdir)
    copies = journal.read(repair=True)
    kinds = {number: kind for kind in KINDS for number in workdir.numbers(kind)}
    corpus.last_id = max([0, *kinds, *copies])  # of inputs that have since been deleted, too
    for number, kind in sorted(kinds.items()):
        saved, copy = store.load(workdir, kind, number), copies.pop(number, None)
        if copy and copy.discovery.kind == kind and (mended := store.mended(saved, copy)):
            store.write(workdir, corpus, saved := mended)
        if isinstance(saved, Accepted) and saved != copy:
            journal.add(saved)
        yield saved
