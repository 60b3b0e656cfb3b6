"""`latentbench list`"""

from collections.abc import Iterable, Mapping
from dataclasses import Field
from pathlib import Path
from typing import Any

from benchmark.catalogue import Catalogue
from benchmark.grid import GRIDS
from benchmark.settings import PRESETS, SHARED, limits, own_fields


def list_command(plugins: Iterable[Path]) -> None:
    catalogue = Catalogue(plugins)
    settings = {key: _explain(field) for key, field in SHARED.items()}
    for name, method in catalogue.methods.items():
        settings |= {key: f"{name}: {_explain(field)}" for key, field in own_fields(method).items()}
    sections = {
        "Tasks (--task)": _first_lines(catalogue.tasks),
        "Methods (--method)": _first_lines(catalogue.methods),
        "Augmentations (--set augmentations=A,B)": _first_lines(catalogue.augmentations),
        "Grids (--grid)": GRIDS,
        "Presets (--preset)": {
            name: f"{preset.about} (splits x seeds: {preset.splits} x {preset.seeds})"
            for name, preset in PRESETS.items()
        },
        "Settings (--set KEY=VALUE), with their standard values": settings,
    }
    for title, rows in sections.items():
        width = max(map(len, rows))
        print(title, *(f"  {name:{width}}  {line}".rstrip() for name, line in rows.items()), "", sep="\n")


def _first_lines(registry: Mapping[str, Any]) -> dict[str, str]:
    return {name: (factory.__doc__ or "").strip().partition("\n")[0] for name, factory in registry.items()}


def _explain(field: Field) -> str:
    return "; ".join(filter(None, [str(field.default), field.metadata.get("help"), limits(field)]))
