"""Prints the CPU time of the analysis on synthetic logs. Not a test."""

from random import Random
from statistics import median
from time import process_time

from redqueen import Log, Sample, analyse
from redqueen.records import integer_record


def records_of(data, count):
    """Of the operands, 40% are fields, 20% are scrambled fields and 40% are unrelated."""
    random = Random(0)
    records = []
    for number in range(count):
        at, width = random.randrange(len(data) - 8), random.choice([1, 2, 4, 8])
        field, other = (
            int.from_bytes(data[at : at + width], "little"),
            random.getrandbits(8 * width),
        )
        operands = [field, (field * 77 + other) % 256**width, random.getrandbits(7)]
        [which] = random.choices(range(3), [2, 1, 2])
        records.append(
            integer_record(number // 8, operands[which], other, width, immediate=not which)
        )
    return b"".join(records)


def seconds_for(runs):
    start = process_time()
    samples = [Sample(data, Log(records)) for data, records in runs]
    assert analyse(*samples, max_size=1 << 17).candidates
    return process_time() - start


if __name__ == "__main__":
    for count in (1000, 10_000, 100_000):
        for size in (256, 4096, 65536):
            inputs = [Random(seed).randbytes(size) for seed in (1, 2)]
            runs = [(data, records_of(data, count)) for data in inputs]
            seconds = median(seconds_for(runs) for _ in range(15))
            print(f"{count:7,} records {size:6,} bytes {1000 * seconds:6.1f} ms")
