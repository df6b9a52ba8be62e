"""An equivalent of `typing.NamedTuple` whose classes take a fifth of the time to define.

A ranking defines about 130 named tuples, and the standard library compiles a constructor for each.
Here, classes with the same number of fields share the code of one `collections.namedtuple`.
A field's annotation must not refer to a name that is defined later, except through a `type` statement.
"""

from collections import namedtuple
from collections.abc import Iterable
from functools import cache
from types import FunctionType
from typing import TYPE_CHECKING, Any, Self

__all__ = ["NamedTuple"]


@cache
def _create_template(field_count: int) -> Any:
    return namedtuple("Template", [f"field_{index}" for index in range(field_count)])


class _NamedTupleMeta(type):
    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        new_class: Any = super().__new__(cls, name, bases, {**namespace, "__slots__": ()})
        fields = tuple(new_class.__annotations__)
        if not fields:
            return new_class
        defaults = tuple([namespace[field] for field in fields if field in namespace])
        if not all(field in namespace for field in fields[len(fields) - len(defaults) :]):
            raise TypeError(f"in {name}, a field without a default follows a field with one")

        template = _create_template(len(fields))
        code = template.__new__.__code__.replace(co_varnames=("_cls", *fields), co_qualname=name)
        new_class.__new__ = staticmethod(FunctionType(code, template.__new__.__globals__, name, defaults))
        new_class._fields = new_class.__match_args__ = fields  # type: ignore[misc]
        for field, template_field in zip(fields, template._fields, strict=True):
            setattr(new_class, field, getattr(template, template_field))
        return new_class


class _NamedTupleBase(tuple[Any, ...], metaclass=_NamedTupleMeta):
    _fields = ()

    @classmethod
    def _make(cls, values: Iterable[Any]) -> Self:
        instance = tuple.__new__(cls, values)
        if len(instance) != len(cls._fields):
            raise TypeError(f"{cls.__name__} expects {len(cls._fields)} values, not {len(instance)}")
        return instance

    def _replace(self, /, **changes: Any) -> Self:
        instance = tuple.__new__(type(self), map(changes.pop, self._fields, self))  # noqa: B912
        if changes:
            raise TypeError(f"{type(self).__name__} has no fields {list(changes)}")
        return instance

    __replace__ = _replace

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
        return f"{type(self).__name__}({fields})"


if TYPE_CHECKING:
    from typing import NamedTuple
else:
    NamedTuple = _NamedTupleBase
