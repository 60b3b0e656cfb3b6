"""Presets, the checking of settings, and the names of experiments."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, fields
from numbers import Integral, Real
from typing import Any

from baselines import Method, MethodSettings
from baselines.augmentations import kind_names
from benchmark.errors import UsageError, match_name
from tasks import TaskSettings


@dataclass(frozen=True)
class Preset:
    about: str
    splits: int
    seeds: int
    settings: dict[str, Any]


PRESETS = {
    "smoke": Preset(
        "seconds: checks that things run",
        splits=1,
        seeds=1,
        settings={
            "initial": 8,
            "budget": 6,
            "retrain_every": 3,
            "retrain_steps": 5,
            "keep": 30,
            "refit_every": 2,
            "pretrain_steps": 20,
        },
    ),
    "quick": Preset("a first look, in about two minutes", 2, 1, {"budget": 60, "pretrain_steps": 1000}),
    "standard": Preset("the published grid", 4, 3, {}),
    "full": Preset(
        "the scale of the code released with the paper; needs a GPU",
        splits=4,
        seeds=3,
        settings={"budget": 1200, "retrain_every": 60, "retrain_steps": 2880, "celeba_size": 64},
    ),
}

SHARED = {field.name: field for field in (*fields(TaskSettings), *fields(MethodSettings))}


def method_fields(method: type[Method]) -> dict[str, Field]:
    return {field.name: field for field in fields(method.Settings)}


def own_fields(method: type[Method]) -> dict[str, Field]:
    return {name: field for name, field in method_fields(method).items() if name not in SHARED}


def known_fields(methods: Iterable[type[Method]]) -> dict[str, Field]:
    return SHARED | {name: field for method in methods for name, field in own_fields(method).items()}


def check_changes(changes: Mapping[str, Any], known: Mapping[str, Field], kinds: Iterable[str]) -> dict[str, Any]:
    """`changes` with their keys spelt our way and their values, which may be text, typed and within limits."""
    named = {match_name(key, known, "setting"): value for key, value in changes.items()}
    checked = {key: _check(known[key], value) for key, value in named.items()}
    if "augmentations" in checked:
        kinds = list(kinds)
        chosen = {match_name(name, kinds, "augmentation") for name in kind_names(checked["augmentations"])}
        checked["augmentations"] = ",".join(kind for kind in kinds if kind in chosen)
    return checked


def shared_settings(preset: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    values = {**PRESETS[preset].settings, **changes}
    return {name: values.get(name, field.default) for name, field in SHARED.items()}


def experiment_name(preset: str, changes: Mapping[str, Any]) -> str:
    """`standard+budget=40`: the preset, and the shared settings that differ from it."""
    before, after = shared_settings(preset, {}), shared_settings(preset, changes)
    return "+".join([preset, *(f"{key}={after[key]}" for key in sorted(after) if after[key] != before[key])])


def select(settings_type: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The entries of `values` that the dataclass has a field for."""
    return {field.name: values[field.name] for field in fields(settings_type) if field.name in values}


def method_settings(name: str, method: type[Method], values: Mapping[str, Any]) -> Any:
    settings = method.Settings(**select(method.Settings, values))
    if missing := set(method.needs_kinds) - set(kind_names(settings.augmentations)):
        raise UsageError(
            f"{name} needs {', '.join(sorted(missing))} in the setting augmentations. Add it, or leave {name} out."
        )
    return settings


def limits(field: Field) -> str:
    low, high = field.metadata.get("range", (None, None))
    bounds = [f"{word} {bound:g}" for word, bound in (("at least", low), ("at most", high)) if bound is not None]
    return " or ".join(field.metadata.get("choices", ())) or " and ".join(bounds)


def _check(field: Field, value: Any) -> Any:
    kind: Any = type(field.default)
    if choices := field.metadata.get("choices"):
        return match_name(str(value), choices, f"value of {field.name}")
    if kind is bool:
        return match_name(str(value), ("true", "false"), f"value of {field.name}") == "true"
    if kind is str:
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    wanted = f"{field.name} must be a {'whole' if kind is int else 'finite'} number"
    if isinstance(value, bool) or not isinstance(value, (str, Integral if kind is int else Real)):
        raise UsageError(f"{wanted}, not {value!r}.")
    try:
        number = int(str(value)) if kind is int else float(value)
    except ValueError:
        raise UsageError(f"{wanted}, not {value!r}.") from None
    if kind is float and not math.isfinite(number):
        raise UsageError(f"{wanted}, not {value!r}.")
    low, high = field.metadata.get("range", (None, None))
    if (low is not None and number < low) or (high is not None and number > high):
        raise UsageError(f"{field.name} must be {limits(field)}, not {value}.")
    return number
