"""Fills a finished campaign up with made-up inputs, to time commands on a large one.

PYTHONPATH=tests python -m campaign.inflate WORKDIR COUNT
"""

import sys
from array import array
from pathlib import Path
from random import Random

from kafl_fuzzer_horus.campaign.corpus import Corpus
from kafl_fuzzer_horus.campaign.recovery import saved_inputs
from kafl_fuzzer_horus.vm.conditions import Input
from kafl_fuzzer_horus.workdir import store
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.guest_logs import GuestLogs
from kafl_fuzzer_horus.workdir.journal import Journal


def inflate(path, count):
    """Each is a real one with other bytes after it, and with one more edge."""
    workdir, random = WorkDir.existing(path), Random(0)
    corpus, logs = Corpus(workers=1), GuestLogs(path)
    journal = Journal(workdir)
    real = []
    for each in saved_inputs(workdir, corpus):
        corpus.apply(each)
        real.append(each)
    while corpus.last_id < count:
        found = random.choice(real).discovery
        edge = array("Q", [random.randrange(1 << 16) << 8 | 1 << random.randrange(8)])
        data, edges = found.input.payload + random.randbytes(4), found.edges + edge.tobytes()
        saved = store.save(workdir, logs, corpus, found._replace(input=Input(data), edges=edges))
        corpus.apply(saved)
        journal.add(saved)


if __name__ == "__main__":
    inflate(Path(sys.argv[1]), int(sys.argv[2]))
