"""What can be kept of data that failed validation, so that the checks that come after it need not wait.

A salvaged model is not valid: a required field may be None. It is for finding mistakes, and must never be run.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from types import UnionType
from typing import Annotated, Any, Generic, TypeVar, cast, get_origin

from pydantic import TypeAdapter, ValidationError

from blueprint.common.problems import InvalidData, KeyPath, Mistake
from blueprint.common.text import closest
from blueprint.spec import limits
from blueprint.spec.base import Spec, spec_within
from blueprint.spec.scalars import is_null

S = TypeVar("S", bound=Spec)


@dataclass
class Salvage(Generic[S]):
    """As much of a model as could be built, and the mistakes that kept the rest out."""

    spec: S
    mistakes: list[Mistake] = field(default_factory=list)
    lost: set[KeyPath] = field(default_factory=set)
    """Where there was a value of which nothing could be kept."""
    strays: set[str] = field(default_factory=set)
    """Unknown keys, and the keys under them. One may be a role or a tool that is in the wrong place."""

    def without_echoes(self, later: Iterable[Mistake]) -> list[Mistake]:
        """Leaves out what only follows from a mistake that is already known."""
        known = {mistake.path for mistake in self.mistakes}
        return [mistake for mistake in later if mistake.path not in known and mistake.name not in self.strays]


def salvage(model: type[S], data: object) -> Salvage[S]:
    try:
        return Salvage(model.parse(data))
    except InvalidData as error:
        found = Salvage(cast(S, model.model_construct()), error.mistakes)
    found.spec = _rebuilt(model, data, (), found)
    return found


def _kept(model: type[S], data: object, path: KeyPath, found: Salvage[Any]) -> S:
    try:
        return model.model_validate(data)
    except ValidationError:
        return _rebuilt(model, data, path, found)


def _rebuilt(model: type[S], data: object, path: KeyPath, found: Salvage[Any]) -> S:
    try:
        data = model.expand_shorthand(data)
    except ValueError:
        data = None
    names = {info.alias or name: name for name, info in model.model_fields.items()}
    values = {name: _nothing(info.annotation) for name, info in model.model_fields.items() if info.is_required()}
    is_whole = isinstance(data, dict)
    given = data if isinstance(data, dict) else {}
    unused = sorted(names.keys() - given.keys()) if len(given) <= limits.PROBLEMS_ADVISED else []
    for written, value in given.items():
        key = written if written in names else closest(written, unused)
        if key != written:
            found.strays.update([written, *value] if isinstance(value, dict) else [written])
        if key is None:
            is_whole = False
        elif not is_null(value):
            values[names[key]] = _field(model, names[key], value, (*path, key), found)
            is_whole &= (*path, key) not in found.lost and (key == written or bool(value))
    spec = cast(S, model.model_construct(**values))
    if is_whole:
        found.mistakes += _mistakes_of_the_whole(spec, path)
    else:
        found.lost.add(path)
    return spec


def _field(model: type[Spec], name: str, value: Any, path: KeyPath, found: Salvage[Any]) -> Any:
    annotation = model.model_fields[name].annotation
    inner = spec_within(annotation)
    if inner and isinstance(annotation, UnionType):
        # What is given for an optional list of models is salvaged as a list.
        annotation = annotation.__args__[0]
    origin = get_origin(annotation)
    if inner and origin is tuple and isinstance(value, list):
        return tuple(_kept(inner, item, (*path, index), found) for index, item in enumerate(value))
    if origin is dict and isinstance(value, dict):
        return {key: _kept(inner, item, (*path, key), found) if inner else item for key, item in value.items()}
    if inner and origin not in (tuple, dict):
        return _kept(inner, value, path, found)
    try:
        return _adapter(model, name).validate_python(value)
    except ValidationError:
        if isinstance(value, str) and origin not in (tuple, dict) and annotation is not bool:
            return value
    found.lost.add(path)
    return _nothing(annotation)


def _mistakes_of_the_whole(spec: Spec, path: KeyPath) -> list[Mistake]:
    """Pydantic runs these validators only once every field is right."""
    try:
        for validator in spec.__pydantic_decorators__.model_validators.values():
            if validator.info.mode == "after":
                validator.func(spec)
    except ValueError as error:
        return [Mistake(path, str(error))]
    return []


@cache
def _adapter(model: type[Spec], name: str) -> TypeAdapter[Any]:
    info = model.model_fields[name]
    annotation: Any = Annotated[info.annotation, None, *info.metadata]
    return TypeAdapter(annotation)


def _nothing(annotation: Any) -> Any:
    origin = get_origin(annotation)
    return origin() if origin in (tuple, dict) else None
