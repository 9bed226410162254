"""What holds for all of the source."""

import ast
import importlib
import inspect
import pkgutil

import dgprune

from helpers import PROJECT

MODULES = [info.name for info in pkgutil.walk_packages(dgprune.__path__, "dgprune.") if "__main__" not in info.name]


def undocumented(owner, body):
    """An override may rely on its base's docstring, and a rule of the grammar on the grammar."""
    for node in body:
        if not isinstance(node, ast.FunctionDef | ast.ClassDef) or node.name.startswith("_"):
            continue
        bases = getattr(owner, "__mro__", ())[1:]
        inherited = any(inspect.getdoc(getattr(base, node.name)) for base in bases if hasattr(base, node.name))
        is_setter = any(getattr(decorator, "attr", "") == "setter" for decorator in node.decorator_list)
        if not (ast.get_docstring(node) or inherited or is_setter):
            yield f"{owner.__name__}.{node.name}"
        if isinstance(node, ast.ClassDef) and node.name not in ("Builder", "Expressions"):
            yield from undocumented(getattr(owner, node.name), node.body)


def test_every_module_and_all_that_is_public_has_a_docstring():
    modules = list(map(importlib.import_module, MODULES))
    assert [module.__name__ for module in modules if not module.__doc__] == []
    assert [name for m in modules for name in undocumented(m, ast.parse(inspect.getsource(m)).body)] == []


def test_numba_is_imported_in_one_folder():
    def importers(*prefixes):
        starts = tuple(f"{verb} {prefix}" for verb in ("from", "import") for prefix in prefixes)
        files = (PROJECT / "dgprune").rglob("*.py")
        lines = {file: map(str.strip, file.read_text().splitlines()) for file in files}
        found = (file for file in lines if any(line.startswith(starts) for line in lines[file]))
        return sorted(file.relative_to(PROJECT / "dgprune").as_posix() for file in found)

    assert {name.rpartition("/")[0] for name in importers("numba", "llvmlite")} == {"jit/internals"}
