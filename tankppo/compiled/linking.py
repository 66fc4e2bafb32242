"""Compiling a kernel that only other kernels call, without work that is thrown away.

numba optimises every function together with all that it calls and makes machine code of the lot, so a deep call tree
is compiled once for each of its levels. Only the top one's code is ever run. Skipping the rest halves a cold
start, but reaches into numba, so it is done only for the releases on which it has been tested.
"""

import functools
import gc
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_TESTED_RELEASES = ((0, 68),)


class _Unemitted(JITCodeLibrary):  # type: ignore[misc]
    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Unoptimised(_Unemitted):
    def _optimize_final_module(self) -> None:
        pass


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        # Where sums may be reordered, the order is settled now, so that it is the same in every caller.
        library = _Unemitted if self.state.flags.fastmath else _Unoptimised
        self.state.library = library(context.codegen(), function.__qualname__)
        # numba wants a built-in function by which to know this one. Nothing calls it.
        usual = type(context).get_executable
        context.get_executable = lambda made, *rest: (
            [].append if isinstance(made, _Unemitted) else usual(context, made, *rest)
        )
        collecting = gc.isenabled()
        gc.disable()  # Compiling makes millions of objects, and frees few.
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


@functools.cache
def helper_options() -> dict[str, object]:
    if tuple(numba.version_info.short) not in _TESTED_RELEASES:
        return {}
    # Lowering spells out the type of every operand, and that of a large record runs to pages.
    numba.types.Record.__repr__ = functools.cache(numba.types.Record.__repr__)
    return {"pipeline_class": _HelperCompiler}
