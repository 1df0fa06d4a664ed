"""Redqueen's analysis: from inputs and their comparison logs to edits. It runs no target."""

from redqueen.analysis import (
    NUMBERS_AS_TEXT,
    Analysis,
    Candidate,
    Encoding,
    Field,
    Rank,
    Sample,
    Sightings,
    analyse,
)
from redqueen.checksums import REPAIR_ROUNDS, Checksum, Checksums, checksum_suspects
from redqueen.log import Approach, Comparison, Kind, Log
from redqueen.paint import Paint, paint

__all__ = [
    "NUMBERS_AS_TEXT",
    "REPAIR_ROUNDS",
    "Analysis",
    "Approach",
    "Candidate",
    "Checksum",
    "Checksums",
    "Comparison",
    "Encoding",
    "Field",
    "Kind",
    "Log",
    "Paint",
    "Rank",
    "Sample",
    "Sightings",
    "analyse",
    "checksum_suspects",
    "paint",
]
