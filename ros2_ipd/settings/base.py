"""Checked settings, and what to say when they are wrong."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ros2_ipd.errors import IpdError


class Settings(BaseModel):
    """Checked, frozen values."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


Model = TypeVar("Model", bound=BaseModel)


def parse(kind: type[Model], values: Mapping[str, Any], source: object) -> Model:
    """Check `values`, and say in one line what is wrong with them."""
    refuse_unknown(values, kind.model_fields, source)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise IpdError(f"{source}: {explain(error)}") from None


def explain(error: ValidationError) -> str:
    """The first fault that pydantic found."""
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))} is {str(fault['input'])[:60]!r}. {fault['msg']}."


def refuse_unknown(names: Iterable[str], known: Iterable[str], source: object) -> None:
    """Raise for a misspelt setting, with the nearest real one."""
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(str(name), list(known), 1, 0.4)
            raise IpdError(f"{source}: there is no setting {name!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
