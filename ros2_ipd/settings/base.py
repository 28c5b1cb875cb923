"""Checked settings, and what to say when they are wrong."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from ros2_ipd.errors import IpdError


class Settings(BaseModel):
    """Checked, frozen values."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="wrap")
    @classmethod
    def _in_one_line(cls, values: Any, check: Callable[[Any], Any]) -> Any:
        try:
            return check(values)
        except ValidationError as error:
            raise IpdError(explain(error)) from None


Model = TypeVar("Model", bound=Settings)


def parse(kind: type[Model], values: Mapping[str, Any], source: object) -> Model:
    """Check `values`, and say in one line what is wrong with them."""
    refuse_unknown(values, kind.model_fields, source)
    try:
        return kind.model_validate(values)
    except IpdError as error:
        raise IpdError(f"{source}: {error}") from None


def explain(error: ValidationError) -> str:
    """The first fault that pydantic found."""
    fault = error.errors()[0]
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"{name} is missing."
    return f"{name or 'It'} is {str(fault['input'])[:60]!r}. {fault['msg']}."


def refuse_unknown(names: Iterable[str], known: Iterable[str], source: object) -> None:
    """Raise for a misspelt setting, with the nearest real one."""
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(str(name), list(known), 1, 0.4)
            raise IpdError(f"{source}: there is no setting {name!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
