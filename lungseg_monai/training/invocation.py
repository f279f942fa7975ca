"""How the user called the bundle.

MONAI tells a config neither where its file lies nor which overrides were given, and accepts any override
silently. Both are read here from the calling frames.
"""

import inspect
import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from pydoc import locate
from types import FrameType, TracebackType
from typing import Any

from monai.bundle import ConfigComponent, ConfigParser, ConfigWorkflow, ReferenceResolver, scripts

from lungseg_monai.errors import LungsegError, UsageError, did_you_mean

_MONAI_OPTIONS = {"workflow_type", "properties_path", "save_execute_config"}


def find_bundle_root() -> str:
    """Return the folder of the bundle whose config is being read, from whichever folder it is run."""
    for frame in _callers():
        if isinstance(workflow := frame.f_locals.get("self"), ConfigWorkflow):
            return str(workflow.config_root_path.parent)
    return "."


def given_overrides() -> dict[str, Any]:
    """Return the overrides of the `monai.bundle run` in progress, with `#` between the parts of an id."""
    return {key.replace("::", "#"): value for key, value in _run_arguments().get("override", {}).items()}


def check_invocation() -> None:
    """A run's first step: refuse mistyped settings, and from now on print users' errors plainly."""
    sys.excepthook = _print_plainly
    if not (arguments := _run_arguments()):
        return
    config = ConfigParser(ConfigParser.load_config_files(arguments["config_file"]))
    if "settings" not in config:
        raise UsageError(
            f"This config extends train.json. Run both:\n  {torchrun_command(find_bundle_root())}"
        )
    for key in given_overrides().keys() - _MONAI_OPTIONS:
        if key == "network_def#width":
            raise UsageError("Set the width with --width.")
        parent, name = ReferenceResolver.split_id(key, last=True)
        if isinstance(siblings := config[parent], dict) and name not in siblings and not name.startswith("_"):
            names = _setting_names(siblings, nested=bool(parent))
            if names is not None and name not in names:
                raise UsageError(f"There is no setting '{key}'. {did_you_mean(name, names)}")


def _setting_names(config: dict[str, Any], nested: bool) -> list[str] | None:
    """Return what may be set in a part of a config, or None if anything may."""
    if not config or "_mode_" in config:
        return None
    if "_target_" not in config:
        return [key for key, value in config.items() if nested or not isinstance(value, dict | list)]
    # A component also takes the arguments that its config leaves at their defaults.
    target: Any = locate(config.get("architecture") or ConfigComponent(config).resolve_module_name())
    arguments = inspect.signature(target.__init__ if isinstance(target, type) else target).parameters  # type: ignore[misc]
    return None if any(a.kind == a.VAR_KEYWORD for a in arguments.values()) else list(arguments)


def bundle_command(bundle_root: str | Path, config: str, **settings: Any) -> str:
    """Return the command line that runs one of a bundle's configs."""
    run_id = {"train": ["training"], "evaluate": ["evaluating"]}.get(config, [])
    words = [*run_id, "--config_file", str(Path(bundle_root, "configs", f"{config}.json"))]
    words += [word for name, value in settings.items() for word in (f"--{name}", str(value))]
    return f"python -m monai.bundle run {shlex.join(words)}"


def torchrun_command(bundle_root: str | Path) -> str:
    files = [str(Path(bundle_root, "configs", name)) for name in ("train.json", "multi_gpu_train.json")]
    return f'torchrun --standalone --nproc_per_node 2 -m monai.bundle run training --config_file "{files}"'


def _callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def _run_arguments() -> dict[str, Any]:
    run = inspect.unwrap(scripts.run).__code__
    arguments = next((frame.f_locals for frame in _callers() if frame.f_code is run), {})
    return arguments if arguments.get("config_file") else {}


def _print_plainly(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    # MONAI wraps whatever a component or a transform raises.
    cause: BaseException | None = error
    while cause and not isinstance(cause, LungsegError | OSError | KeyboardInterrupt):
        cause = cause.__cause__
    if cause is None or os.environ.get("LUNGSEG_DEBUG"):
        sys.__excepthook__(kind, error, traceback)
    else:
        message = "interrupted" if isinstance(cause, KeyboardInterrupt) else f"error: {cause}"
        print(f"\nlungseg: {message}", *getattr(cause, "__notes__", ()), sep="\n", file=sys.stderr)
