"""Spares inlined functions the work of becoming machine code on their own.

Numba optimises and assembles every function by itself, and then again inside each of its callers.
Ours only ever run inside a kernel, so once, there, is enough.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class InlineOnly(Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _Unassembled(self.state.targetctx.codegen(), "inline")


class _Unassembled(JITCodeLibrary):  # type: ignore[misc]
    @property
    def codegen(self) -> Any:
        return _WithoutEnvironment(self._codegen)

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """This function and all that it calls, put together only when a kernel asks."""
        module = self._final_module.clone()
        for library in self._callees({}):
            is_ours = isinstance(library, _Unassembled)
            module.link_in(library._final_module if is_ours else library._get_module_for_linking(), True)
        for function in module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr  # other callees of the kernel may bring it too
        return module

    def _callees(self, found: dict[Any, None]) -> dict[Any, None]:
        for library in self._linking_libraries:
            if library not in found:
                found[library] = None
                if isinstance(library, _Unassembled):
                    library._callees(found)
        return found


class _WithoutEnvironment:
    """Code that has no address has no place to keep its Python environment either, and needs none."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass
