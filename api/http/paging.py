"""Lists come a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel, Field

T = TypeVar("T")

MAX_PAGE = 200


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int = Field(description="How many the caller may see in all.")
    limit: int
    offset: int
    next_offset: int | None = Field(description="The offset of the next page; null on the last.")


@dataclass
class PageRequest:
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 50
    offset: Annotated[int, Query(ge=0, le=1_000_000_000)] = 0

    def page(self, items: Sequence[T]) -> Page[T]:
        """The page asked for, out of all the items."""
        end = self.offset + self.limit
        return Page(
            items=list(items[self.offset : end]),
            total=len(items),
            limit=self.limit,
            offset=self.offset,
            next_offset=end if end < len(items) else None,
        )


Paging = Annotated[PageRequest, Depends()]
