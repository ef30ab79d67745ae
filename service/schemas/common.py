"""Types and fixed limits that several routes share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from kgserve.errors import TooLarge
from kgserve.options import Id as Id
from kgserve.options import NameList as NameList
from kgserve.replies.answers import Provenance as Provenance
from kgserve.replies.answers import Triple as Triple
from service.limits import LIMITS

DEFAULT_PAGE = 10_000

# Listing every fault of a long list would take far more memory than the list.
TripleList = Annotated[list[Triple], Field(fail_fast=True)]
Offset = Annotated[int, Field(ge=0, lt=2**31)]
Limit = Annotated[int, Field(ge=1, le=LIMITS.max_page)]


def check_size(amount: int, limit: int, what: str, name: str) -> None:
    if amount > limit:
        raise TooLarge(f"The batch has {amount:,} {what}, and the limit is {limit:,} ({name}). Split it.")


class Strict(BaseModel):
    """A request in which a misspelt option is refused, not passed over."""

    model_config = ConfigDict(extra="forbid")


class Listing(Strict):
    limit: int = Field(default=100, ge=1, le=1000)
    offset: Offset = 0

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class SnapshotChoice(Strict):
    snapshot: str | None = Field(default=None, description="Ask this snapshot instead of the latest.")
    space: str | None = Field(default=None, description="Answer 409 unless the vectors are in this space.")
