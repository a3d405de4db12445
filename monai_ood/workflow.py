"""Running a bundle's config, with the checks that MONAI leaves out."""

import difflib
import inspect
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from monai.bundle import ConfigParser, ConfigWorkflow

from monai_ood.errors import InputError

_MONAIS_OWN = {"_meta_", "imports", "initialize", "run", "finalize", "bundle_root", "network_def", "train"}


def resolve(
    configs: Sequence[Path], item: str, values: Mapping[str, Any], overrides: Mapping[str, Any] | None = None
) -> Any:
    """Build one item of a config and its overlays.

    `values` are passed as they are: a path that starts with `$` or `@` stays a path. `overrides` are config syntax.
    """
    parser = ConfigParser()
    with _plain_errors():
        parser.read_config(list(configs))
        parser.read_meta(configs[0].with_name("metadata.json"))
        known = set(parser.get())
        parser.update({key: _verbatim(value) for key, value in values.items() if value is not None})
        for key, value in (overrides or {}).items():
            try:
                parser[key] = value
            except (KeyError, IndexError, TypeError, ValueError) as error:
                raise InputError(f"unknown setting {key!r}: the config has no such section") from error
        _refuse_unused(parser.get(), known)
        return parser.get_parsed_content(item)


def check_overrides() -> None:
    """For a config's `initialize`: MONAI ignores a mistyped override, and would run with the default."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), ConfigWorkflow):
        frame = frame.f_back  # a config has no other way to see itself
    if frame:
        workflow = frame.f_locals["self"]
        files = [
            path for path in workflow.config_root_path.iterdir() if path.stem in ("train", "inference", "evaluate")
        ]
        config = workflow.parser.get()
        same_job = [own for own in map(ConfigParser.load_config_file, files) if own.get("run") == config.get("run")]
        with _short_exit():
            _refuse_unused(config, {key for own in same_job for key in own if key in config})


def run(engine: Any, output_dir: Any) -> None:
    """For a config's `run`: a run whose results would be lost, or in which a case failed, is an error."""
    with _short_exit():
        if output_dir is None:
            raise InputError("set --output_dir")
        engine.run()
        if failed := getattr(engine.state, "failed", 0):
            raise InputError(f"{failed:,} of the cases failed; scores.csv has the reasons")


def _refuse_unused(config: Mapping[str, Any], known: set[str]) -> None:
    text = json.dumps(config, default=lambda _: None, skipkeys=True)
    allowed = known | _MONAIS_OWN | set(re.findall(r"[@%](\w+)", text))
    sections = [(key, allowed) for key in config]
    sections += [(key, {"trainer", *re.findall(r"@train(?:#|::)(\w+)", text)}) for key in config.get("train", {})]
    for key, names in sections:
        if key == "method":
            raise InputError("a method is an overlay: add configs/methods/NAME.yaml to --config_file")
        if key not in names:
            close = difflib.get_close_matches(key, names, 1)
            raise InputError(f"unknown setting {key!r}" + (f"; did you mean {close[0]!r}?" if close else ""))


def _verbatim(value: Any) -> dict[str, Any]:
    return {"_target_": lambda: value}


@contextmanager
def _plain_errors() -> Iterator[None]:
    """MONAI wraps whatever a component raises in layers of RuntimeError."""
    try:
        yield
    except (RuntimeError, ModuleNotFoundError) as error:
        cause: BaseException = error
        while cause.__cause__ and not isinstance(cause, InputError):
            cause = cause.__cause__
        raise InputError(str(cause) if isinstance(cause, InputError) else f"the config is wrong: {cause}") from error


@contextmanager
def _short_exit() -> Iterator[None]:
    """Under `python -m monai.bundle`, end with the cause and not with a long traceback that buries it."""
    try:
        yield
    except InputError as error:
        if getattr(sys.modules["__main__"], "__package__", None) == "monai.bundle":
            raise SystemExit(f"Error: {error}") from None
        raise
