"""How large a graph and its file may be."""

from pydantic import BaseModel, ConfigDict, Field

from kgserve.errors import TooLarge


class FileLimits(BaseModel):
    model_config = ConfigDict(frozen=True)

    max_upload_bytes: int = Field(default=2 * 2**30, gt=0, description="Bytes in a file, also once unpacked.")
    max_document_bytes: int = Field(
        default=256 * 2**20, gt=0, description="Bytes in an xlsx or JSON-LD file, unpacked."
    )
    max_triples: int = Field(default=50_000_000, gt=0, description="Triples in a graph, and rows in a file.")
    max_relations: int = Field(default=20_000, gt=0, description="Relations in a graph.")
    max_name_length: int = Field(default=4096, gt=0, description="Characters in a name or label.")


DEFAULT_LIMITS = FileLimits()


def enforce(limits: FileLimits, name: str, amount: int, what: str) -> None:
    """Refuse an `amount` of `what` that is past the limit called `name`."""
    limit = getattr(limits, name)
    if amount > limit:
        raise TooLarge(f"Too many {what}: the limit is {limit:,} ({name}).")
