"""Checked settings, and what to say when they are wrong."""

import difflib
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from ros2_ipd.errors import IpdError

NEAR_MISS = 0.87  # difflib's ratio: about one wrong letter in eight
WORTH_SUGGESTING = 0.4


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


def _as_list(value: Any) -> Any:
    """A launch argument is text: one word, or several as in [day1, sim1]."""
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
        return [word.strip(" '\"") for word in value[1:-1].split(",") if word.strip()]
    if value is None:
        return []
    return [str(value)] if isinstance(value, str | int | float | Path) else value


Paths = Annotated[list[Path], BeforeValidator(_as_list)]
Words = Annotated[list[str], BeforeValidator(_as_list)]
Model = TypeVar("Model", bound=Settings)


def parse(kind: type[Model], values: Mapping[str, Any], source: object) -> Model:
    """Check `values`, and say in one line what is wrong with them."""
    refuse_unknown(values, kind.model_fields, source)
    try:
        return kind.model_validate(values)
    except IpdError as error:
        raise IpdError(f"{source}: {error}") from None


def numbers_in(text: str, name: str, form: str) -> list[float]:
    """A setting that is several numbers, one for each word of `form`."""
    with suppress(ValueError):
        numbers = [float(word) for word in text.strip("[]() ").replace(",", " ").split()]
        if len(numbers) == len(form.split()) and all(map(math.isfinite, numbers)):
            return numbers
    raise IpdError(f"{name} is {text!r}, and must be {len(form.split())} numbers: {form}.")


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
            near = difflib.get_close_matches(str(name), list(known), 1, WORTH_SUGGESTING)
            raise IpdError(f"{source}: there is no setting {name!r}." + (f" Did you mean {near[0]!r}?" if near else ""))


def refuse_near_misses(names: Iterable[str], known: Collection[str], source: object) -> None:
    """Where names may be meant for another program, only one much like ours is a mistake."""
    refuse_unknown([name for name in names if difflib.get_close_matches(name, known, cutoff=NEAR_MISS)], known, source)
