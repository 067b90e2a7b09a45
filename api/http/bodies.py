"""The fields that the account routes share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from api.services.passwords import MAX_PASSWORD, MIN_PASSWORD
from learner_memory._identity.accounts import USERNAME_PATTERN

# `Accounts` checks these two, and says better than a pattern what is wrong. The schema only describes them.
Username = Annotated[str, Field(json_schema_extra={"pattern": USERNAME_PATTERN}, examples=["alice"])]
NewPassword = Annotated[str, Field(json_schema_extra={"minLength": MIN_PASSWORD, "maxLength": MAX_PASSWORD})]
Password = Annotated[str, Field(max_length=MAX_PASSWORD)]
TypedCode = Annotated[str, Field(max_length=64)]
SsoToken = Annotated[str, Field(max_length=16_000, description="A token from the single sign-on issuer.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")
