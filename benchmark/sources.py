"""Which source files can change a result: a module, and what it imports from us or from its own project."""

import ast
import hashlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

OUR_ROOT = Path(__file__).resolve().parents[1]
OUR_PACKAGES = ("tasks", "baselines", "benchmark")


def code_hash(*modules: ModuleType) -> str:
    """Depends on what the files say, not on where they are."""
    files = set().union(*map(source_files, modules))
    texts = sorted(file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    return hashlib.sha256(b"\0".join(texts)).hexdigest()[:12]


def source_files(module: ModuleType) -> set[Path]:
    start = Path(str(module.__file__)).resolve()
    package = module.__package__.split(".") if module.__package__ else []
    root = start.parents[len(package)]
    # In site-packages, the neighbours are other people's libraries. Beside a script, they are the author's own.
    neighbours_count = not package and root.name not in ("site-packages", "dist-packages")

    def locate(parts: list[str]) -> Path | None:
        if parts[0] in OUR_PACKAGES:
            return OUR_ROOT.joinpath(*parts)
        return root.joinpath(*parts) if neighbours_count or parts[:1] == package[:1] else None

    found, waiting = {start}, [start]
    while waiting:
        file = waiting.pop()
        for level, parts in _imports(file):
            if stem := file.parents[level - 1].joinpath(*parts) if level else locate(parts):
                new = {path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()} - found
                found |= new
                waiting += new
    return found


def _imports(file: Path) -> Iterator[tuple[int, list[str]]]:
    """Each name that may be a module: how many dots lead it, and its parts."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = node.module.split(".") if node.module else []
            yield node.level, parts
            yield from ((node.level, [*parts, alias.name]) for alias in node.names)
