"""Synthetic comparison logs."""

from random import Random

from redqueen import Log, Sample, analyse
from redqueen.records import integer_record

SITE = 0xFFFFFFFF81000000


def pair(size=256, seed=0):
    """Two random inputs, as colouring makes them."""
    random = Random(seed)
    return [bytes(random.choices(range(128, 256), k=size)) for _ in range(2)]


def put(data, offset, field):
    return data[:offset] + field + data[offset + len(field) :]


def analysed(inputs, records_of, **options):
    """`records_of` plays the target: it maps an input to the records of its run."""
    samples = [Sample(data, Log(records_of(data))) for data in inputs]
    return analyse(*samples, **{"max_size": 8192} | options)


def compared_with(constant, width, operand_of, **options):
    def records_of(data):
        operand = operand_of(data) % 256**width
        return integer_record(
            SITE, operand, constant % 256**width, width, immediate=True, **options
        )

    return records_of
