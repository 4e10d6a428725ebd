"""Numba's compiler with four shortcuts, which halve its time. A kernel goes in; code with the same results comes out.

In a kernel, `min` and `max` take two or more numbers, and `np.empty` and `np.zeros` take NumPy's types, not Python's.
"""

import gc
import operator
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, ClassVar

import numpy as np
from numba.core import cgutils, event, ir, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import get_definition, guard
from numba.core.typed_passes import InlineOverloads
from numba.core.untyped_passes import InlineInlinables
from numba.extending import intrinsic

_ALIGNMENT = 32
# The expressions that give an array which was there before, or a view of it.
_BORROWING = ('getitem', 'static_getitem', 'build_tuple', 'exhaust_iter', 'getiter', 'iternext', 'pair_first', 'cast')


def _extreme(is_better: Callable[[Any, Any], Any]) -> Any:
    @intrinsic
    def extreme(typing: Any, *numbers: Any) -> Any:
        kind = typing.unify_types(*map(types.unliteral, numbers))

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            compare = context.get_function(is_better, types.boolean(kind, kind))
            best, *others = cgutils.unpack_tuple(builder, arguments[0])
            for other in others:
                best = builder.select(compare(builder, (other, best)), other, best)
            return best

        return kind(types.StarArgTuple.from_types([kind] * len(numbers))), generate

    return extreme


@intrinsic
def _int(typing: Any, number: Any) -> Any:
    kind = types.unliteral(number) if isinstance(number, types.Integer) else types.intp
    return kind(kind), lambda context, builder, signature, arguments: arguments[0]


def _allocator(zeroed: bool) -> Any:
    @intrinsic
    def allocate(typing: Any, shape: Any, dtype: Any = None) -> Any:
        is_tuple = isinstance(shape, types.BaseTuple)
        kind = types.Array(dtype.dtype if dtype else types.float64, len(shape) if is_tuple else 1, 'C')

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            lengths = cgutils.unpack_tuple(builder, arguments[0]) if is_tuple else arguments[:1]
            item = context.get_data_type(kind.dtype)
            size = itemsize = context.get_constant(types.intp, context.get_abi_sizeof(item))
            strides: list[Any] = []
            for length in reversed(lengths):
                strides, size = [size, *strides], builder.mul(size, length)
            memory = context.nrt.meminfo_alloc_aligned(builder, size, _ALIGNMENT)
            data = context.nrt.meminfo_data(builder, memory)
            if zeroed:
                cgutils.memset(builder, data, size, 0)
            array = context.make_array(kind)(context, builder)
            data = builder.bitcast(data, item.as_pointer())
            context.populate_array(array, data=data, shape=lengths, strides=strides, itemsize=itemsize, meminfo=memory)
            return array._getvalue()

        return kind(types.UniTuple(types.intp, kind.ndim) if is_tuple else types.intp, dtype or types.none), generate

    return allocate


_BUILT_INS = {'min': _extreme(operator.lt), 'max': _extreme(operator.gt), 'int': _int}
_FROM_NUMPY = {'empty': _allocator(zeroed=False), 'zeros': _allocator(zeroed=True)}


@register_pass(mutates_CFG=False, analysis_only=False)
class _UseIntrinsics(FunctionPass):
    """Numba writes these functions in Python, and runs its whole compiler on them for each set of argument types."""

    _name = 'uw_segmentation_intrinsics'

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                value, quicker = statement.value, None
                if isinstance(value, ir.Global):
                    quicker = _BUILT_INS.get(value.name)
                elif isinstance(value, ir.Expr) and value.op == 'getattr' and value.attr in _FROM_NUMPY:
                    owner = guard(get_definition, state.func_ir, value.value)
                    quicker = _FROM_NUMPY[value.attr] if getattr(owner, 'value', None) is np else None
                if quicker:
                    statement.value = ir.Global(quicker.__name__, quicker, statement.loc)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _CountNoReferences(FunctionPass):
    """A kernel that only borrows arrays need not count references to them, which also saves time on every call."""

    _name = 'uw_segmentation_references'

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        def is_counted(variable: Any) -> bool:
            return bool(state.targetctx.data_model_manager[state.typemap[variable.name]].contains_nrt_meminfo())

        def needs_count(statement: Any) -> bool:
            if isinstance(statement, ir.Return | ir.SetItem | ir.StaticSetItem):  # assigning an array may copy it
                return is_counted(statement.value)
            if not (isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr)):
                return False
            expression = statement.value
            by_array = expression.op == 'getitem' and is_counted(expression.index)
            return is_counted(statement.target) and (by_array or expression.op not in _BORROWING)

        if not any(needs_count(statement) for block in state.func_ir.blocks.values() for statement in block.body):
            state.targetctx = state.targetctx.subtarget(enable_nrt=False)
        return False


class _RememberingTypes:
    """Stands in for Numba's typing context, which tries dozens of rules for each `a + b`, every time."""

    _signatures: ClassVar[dict[Any, Any]] = {}

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key = function, tuple(arguments), tuple(dict(keywords).items())
        if key not in self._signatures:
            self._signatures[key] = self._context.resolve_function_type(function, arguments, keywords)
        return self._signatures[key]


class Compiler(CompilerBase):
    """What Numba calls a `pipeline_class`."""

    def __init__(self, typing: Any, *others: Any) -> None:
        super().__init__(_RememberingTypes(typing), *others)

    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UseIntrinsics, InlineInlinables)
        passes.add_pass_after(_CountNoReferences, InlineOverloads)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Any) -> Any:
        # The collector would walk the growing compiler again and again, and find next to nothing to free.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _OnCompile(event.Listener):
    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback, self._thread = callback, threading.get_ident()

    def on_start(self, _event: Any) -> None:
        if threading.get_ident() == self._thread:
            self._callback()

    def on_end(self, _event: Any) -> None:
        pass


def on_compile(callback: Callable[[], None]) -> AbstractContextManager[object]:
    """Within it, `callback` is called whenever this thread starts to compile a kernel that the cache lacks."""
    return event.install_listener('numba:compile', _OnCompile(callback))
