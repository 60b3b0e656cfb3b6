"""The built-in tasks, methods and augmentations, joined with those of plug-ins."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from baselines import AUGMENTATIONS, METHODS, Method, MethodSettings
from baselines.augmentations import Kind
from benchmark.errors import UsageError, fold
from benchmark.settings import SHARED
from benchmark.sources import OUR_PACKAGES, code_hash, source_files
from benchmark.user_code import describe, import_file
from tasks import TASKS, Task, TaskContext

ENTRY_POINT_GROUP = "latentbench.plugins"


class Catalogue:
    """A plug-in is a module that defines any of the mappings TASKS, METHODS and AUGMENTATIONS."""

    def __init__(self, plugin_files: Iterable[Path] = ()) -> None:
        self.tasks: dict[str, Callable[[TaskContext], Task]] = dict(TASKS)
        self.methods: dict[str, type[Method]] = dict(METHODS)
        self.augmentations: dict[str, Kind] = dict(AUGMENTATIONS)
        self._plugins: dict[tuple[str, str], ModuleType] = {}
        for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
            try:
                module = point.load()
            except Exception as error:
                raise UsageError(f"the installed plug-in {point.value} failed to load: {describe(error)}") from error
            self._add(module)
        self._installed = set(self._plugins)
        for path in dict.fromkeys(path.resolve() for path in plugin_files):
            self._add(import_file(path))

    def from_files(self, registry: str) -> list[str]:
        """The names that plug-in files added to "tasks", "methods" or "augmentations"."""
        return [key[1] for key in self._plugins if key[0] == registry and key not in self._installed]

    def is_plugin(self, registry: str, name: str) -> bool:
        return (registry, name) in self._plugins

    def code_hash(self, registry: str, name: str) -> str:
        built_in = inspect.getmodule(getattr(self, registry)[name])
        module = self._plugins.get((registry, name), built_in)
        assert module is not None
        return code_hash(module)

    def _add(self, module: Any) -> None:
        declared = {
            registry: getattr(module, registry.upper(), {}) for registry in ("tasks", "methods", "augmentations")
        }
        if not inspect.ismodule(module) or not any(declared.values()):
            raise UsageError(
                f"the plug-in {getattr(module, '__file__', module)} must be a module that defines METHODS, TASKS or "
                "AUGMENTATIONS, such as METHODS = {'mine': MyMethod}."
            )
        for registry, entries in declared.items():
            if not isinstance(entries, Mapping):
                raise UsageError(f"{registry.upper()} in {module.__file__} must be a dict from name to factory.")
            for name, factory in entries.items():
                if (registry, name) not in self._plugins and getattr(self, registry).get(name) is factory:
                    continue  # the plug-in imported our registry
                if problem := self._problem(registry, name, factory):
                    raise UsageError(f"{registry.upper()}[{name!r}] in {module.__file__}: {problem}.")
                getattr(self, registry)[name] = factory
                self._plugins[registry, name] = module
        _ship_with_jobs(module)

    def _problem(self, registry: str, name: Any, factory: Any) -> str | None:
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            return "a name must be printable text"
        if registry == "augmentations" and ("," in name or "+" in name):
            return "this name may not hold ',' or '+'"
        if fold(name) in map(fold, getattr(self, registry)):
            return "that name is taken. Choose another"
        if registry != "methods":
            return None if callable(factory) else "it must be a function"
        if not (inspect.isclass(factory) and issubclass(factory, Method)) or inspect.isabstract(factory):
            return "it must be a subclass of baselines.Method with ask and tell"
        settings: Any = factory.Settings
        if not (issubclass(settings, MethodSettings) and "__dataclass_fields__" in vars(settings)):
            return "its Settings must be a @dataclass(frozen=True) that extends baselines.MethodSettings"
        for field in fields(settings):
            if field.name in SHARED and field is not SHARED[field.name]:
                return f"all methods share the setting {field.name}, so it cannot be declared again. Rename it"
            if type(field.default) not in (int, float, bool, str):
                return f"the setting {field.name} needs a default that is an int, float, bool or str"
        return None


def _ship_with_jobs(plugin: ModuleType) -> None:
    """Pickle the plug-in's code into each job: a worker on another machine does not have its files."""
    files = {str(file) for file in source_files(plugin)}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] not in OUR_PACKAGES and getattr(module, "__dict__", {}).get("__file__") in files:
            cloudpickle.register_pickle_by_value(module)
