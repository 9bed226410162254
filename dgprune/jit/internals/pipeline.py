"""numba's compiler, less the work that kernels do not need.

Left to itself, numba optimises each function together with all that it calls, and makes machine code of it. So a step
that lies five calls deep is compiled six times. Here a step stays as LLVM's text form until a kernel gathers it in.
"""

from typing import Any

from llvmlite import binding as llvm
from numba.core import typed_passes as typed
from numba.core import untyped_passes as untyped
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager

# The others serve closures, exceptions, `with`, literals and expressions of whole arrays, which no kernel has.
_PASSES = (
    untyped.TranslateByteCode,
    untyped.FixupArgs,
    untyped.IRProcessing,
    untyped.DeadBranchPrune,
    untyped.GenericRewrites,
    untyped.ReconstructSSA,
    typed.NopythonTypeInference,
    typed.PreLowerStripPhis,
    typed.IRLegalization,
    typed.AnnotateTypes,
    typed.NativeLowering,
    typed.NoPythonBackend,
)
_FEW_STEPS = 20


class _StepLibrary(JITCodeLibrary):  # type: ignore[misc]
    """One function's own code, and a list of the libraries that it calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


class _KernelLibrary(_StepLibrary):
    """A kernel and all its steps, optimised once."""

    def finalize(self) -> None:
        module, called = self._final_module, list(dict.fromkeys(self._linking_libraries))
        own = {function.name for function in module.functions if not function.is_declaration}
        for library in called:  # which grows
            if isinstance(library, _StepLibrary):
                called += [each for each in dict.fromkeys(library._linking_libraries) if each not in called]
                module.link_in(library._final_module, preserve=True)
            else:  # one of numba's own, such as min
                module.link_in(library._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if function.name in own:
                # The wrapper lays out the named tuples, which must be constant for all of the code that reads them.
                function.add_function_attribute("noinline")
            elif not function.is_declaration:
                function.linkage = llvm.Linkage.internal
        # In a large kernel, the highest level and unrolled loops take half as long again to compile, and gain nothing.
        is_small = len(called) <= _FEW_STEPS
        tuning = llvm.create_pipeline_tuning_options(speed_level=3 if is_small else 2)
        tuning.loop_unrolling = tuning.loop_interleaving = is_small
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(module, builder)
        self._finalize_final_module()


class KernelCompiler(CompilerBase):  # type: ignore[misc]
    """For a function that Python calls."""

    library_class: type[_StepLibrary] = _KernelLibrary

    def define_pipelines(self) -> list[Any]:
        state, passes = self.state, PassManager("nopython")
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class StepCompiler(KernelCompiler):
    """For a function that only compiled code calls."""

    library_class = _StepLibrary

    def compile_extra(self, function: Any) -> Any:
        """Compile it, short of machine code."""
        self.state.flags.no_compile = True
        compiled = super().compile_extra(function)
        if getattr(function, "dgprune_step", None) == "rare":
            code = compiled.library.get_function(compiled.fndesc.mangled_name)
            code.add_function_attribute("noinline")
            code.add_function_attribute("cold")
        # It is never called. numba finds a callee's code under it, and wants a built-in function of its own.
        entry_point = object().__sizeof__
        self.state.targetctx.insert_user_function(entry_point, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=entry_point)
