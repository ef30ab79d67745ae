"""The one reader of users' files, and the exports."""

from kgserve.files.attributes import read_attributes
from kgserve.files.export import MEDIA_TYPES, write_graph, write_labels, write_sheet, write_vectors
from kgserve.files.labels import read_labels
from kgserve.files.source import naming_file
from kgserve.files.triples import ReadReport, check_limits, clean_triples, read_graph, read_labelled

__all__ = [
    "MEDIA_TYPES",
    "ReadReport",
    "check_limits",
    "clean_triples",
    "naming_file",
    "read_attributes",
    "read_graph",
    "read_labelled",
    "read_labels",
    "write_graph",
    "write_labels",
    "write_sheet",
    "write_vectors",
]
