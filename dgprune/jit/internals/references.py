"""Named tuples that kernels take by reference, and boxes, which keep a stepping kernel's arguments between calls.

numba passes a tuple as all its words, hundreds for a model's state. That is slow to compile, and to call. So a kernel's
named tuple is laid out once, as it comes from Python, and a kernel reads its fields through a pointer.
"""

import hashlib
import operator
import re
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_builtin, models, register_model, type_callable, typeof_impl, unbox

# An array takes nine words at most, and a kernel's arguments hold about a hundred arrays and numbers at most.
_BOX_WORDS = 1024
# The modules whose named tuples these are. A user's own compiled code may be given others, such as a report's.
_FOR_KERNELS = re.compile(r"dgprune\.(specialists|\w+\.kernels)\.")


class _Reference(types.Type):  # type: ignore[misc]
    """A pointer to a tuple that does not change. Tuples within it lie in line."""

    def __init__(self, contents: Any) -> None:
        self.dtype = contents
        super().__init__(f"{type(self).__name__}({contents})")

    @property
    def key(self) -> Any:
        return self.dtype

    @property
    def mangling_args(self) -> tuple[str, list[str]]:
        """What numba puts in a function's symbol. It must be short, and the same in every process."""
        return type(self).__name__, [hashlib.sha256(self.name.encode()).hexdigest()[:16]]


class _Box(_Reference):
    """One that Python passes as an integer. A kernel finds the tuple in `box[0]`."""


class _EmptyBox(types.CPointer):  # type: ignore[misc]
    """The same, while it is being filled."""


for pointer_type in (_Reference, _Box, _EmptyBox):
    register_model(pointer_type)(models.PointerModel)
_type_of_other_tuple = typeof_impl.dispatch(tuple)


def _in_line(kind: Any) -> Any:
    """The type that is laid out for a value."""
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types(list(map(_in_line, kind)), getattr(kind, "instance_class", None))
    return kind.dtype if isinstance(kind, _Reference) else kind


def _as_read(kind: Any) -> Any:
    """The reverse: the type of what a kernel reads."""
    if isinstance(kind, types.BaseNamedTuple):
        return _Reference(kind)
    return types.Tuple(list(map(_as_read, kind))) if isinstance(kind, types.BaseTuple) else kind


@typeof_impl.register(tuple)  # type: ignore[untyped-decorator]
def _type_of_tuple(value: Any, context: Any) -> Any:
    kind = _type_of_other_tuple(value, context)
    return _Reference(_in_line(kind)) if _FOR_KERNELS.match(type(value).__module__) else kind


@unbox(_Reference)  # type: ignore[untyped-decorator]
def _unbox_reference(kind: Any, value: Any, c: Any) -> Any:
    contents = c.unbox(kind.dtype, value)
    room = cgutils.alloca_once(c.builder, c.context.get_data_type(kind.dtype))
    c.context.pack_value(c.builder, kind.dtype, contents.value, room)
    return NativeValue(room, contents.is_error, contents.cleanup)


@unbox(_EmptyBox)  # type: ignore[untyped-decorator]
@unbox(_Box)  # type: ignore[untyped-decorator]
def _unbox_box(kind: Any, address: Any, c: Any) -> Any:
    return NativeValue(c.builder.bitcast(c.pyapi.long_as_voidptr(address), c.context.get_value_type(kind)))


def _load_constant(builder: Any, pointer: Any) -> Any:
    """A load that no store can change, which the optimiser may therefore take out of loops, or repeat."""
    kind = pointer.type.pointee
    if not hasattr(kind, "elements"):
        word = builder.load(pointer)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    whole = kind(None)
    for place in range(len(kind.elements)):
        whole = builder.insert_value(
            whole, _load_constant(builder, cgutils.gep_inbounds(builder, pointer, 0, place)), place
        )
    return whole


def _read(context: Any, builder: Any, kind: Any, pointer: Any) -> Any:
    if isinstance(kind, types.BaseNamedTuple):
        return pointer
    if isinstance(kind, types.BaseTuple):
        items = [
            _read(context, builder, item, cgutils.gep_inbounds(builder, pointer, 0, n)) for n, item in enumerate(kind)
        ]
        return context.make_tuple(builder, _as_read(kind), items)
    return context.data_model_manager[kind].from_data(builder, _load_constant(builder, pointer))


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, reference: Any, name: str) -> Any:
        fields = reference.dtype.fields
        return _as_read(reference.dtype[fields.index(name)]) if name in fields else None


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, reference: Any, pointer: Any, name: str) -> Any:
    place = reference.dtype.fields.index(name)
    return _read(context, builder, reference.dtype[place], cgutils.gep_inbounds(builder, pointer, 0, place))


@type_callable(operator.getitem)  # type: ignore[untyped-decorator]
def _type_of_contents(context: Any) -> Any:
    return lambda box, place: _as_read(box.dtype) if isinstance(box, _Box) else None


@lower_builtin(operator.getitem, _Box, types.Integer)  # type: ignore[untyped-decorator]
def _read_contents(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _read(context, builder, signature.args[0].dtype, arguments[0])


# Working out the type of a box's contents takes as long as a thousand rounds, so it is done once.
_FOR_BOXES: dict[tuple[Any, bytes], tuple[Any, Any]] = {}


def boxed(step: Any, fill: Any, contents: Any, examples: tuple[Any, ...]) -> tuple[Callable[..., Any], int, object]:
    """`step` without its dispatcher, the address at which `fill` has put `contents`, and the memory at that address."""
    room, key = np.zeros(_BOX_WORDS, np.int64), (step, compute_fingerprint((contents, examples)))
    if key not in _FOR_BOXES:
        kind = _in_line(numba.typeof(contents))
        direct_fill = fill.compile((_EmptyBox(kind), kind))
        _FOR_BOXES[key] = direct_fill, step.compile((_Box(kind), *map(numba.typeof, examples)))
    direct_fill, direct_step = _FOR_BOXES[key]
    direct_fill(room.ctypes.data, contents)
    return direct_step, room.ctypes.data, room
