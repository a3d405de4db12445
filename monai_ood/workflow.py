"""Running a bundle's config, with the checks that MONAI leaves out."""

import difflib
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fire
from monai.bundle import ConfigParser
from monai.utils import ensure_tuple

from monai_ood.engines import OODTrainer
from monai_ood.errors import InputError
from monai_ood.support.memory import tune_own_process

_MONAIS_OWN = {"_meta_", "imports", "initialize", "run", "finalize", "bundle_root", "network_def", "train"}
_ARGUMENTS_OF_RUN = {"run_id", "init_id", "final_id", "meta_file", "logging_file", "tracking", "args_file"}


def resolve(
    configs: Sequence[Path], item: str, values: Mapping[str, Any], overrides: Mapping[str, Any] | None = None
) -> Any:
    """Build one item of a config and its overlays.

    `values` are passed as they are: a path that starts with `$` or `@` stays a path. `overrides` are config syntax.
    """
    parser = ConfigParser()
    with _plain_errors():
        parser.read_config(list(configs))
        if (metadata := configs[0].with_name("metadata.json")).is_file():
            parser.read_meta(metadata)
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
    """For a config's `initialize`: `python -m monai.bundle run` would ignore a mistyped override."""
    if not (arguments := _command_line()):
        return
    files = list(ensure_tuple(arguments.pop("config_file")))
    parser = ConfigParser(ConfigParser.load_config_files(files))
    known = set(ConfigParser.load_config_file(files[0]))
    parser.update({key: value for key, value in arguments.items() if key not in _ARGUMENTS_OF_RUN})
    with _short_exit():
        _refuse_unused(parser.get(), known)


def run(engine: Any, output_dir: Any, bundle_root: Any = None) -> None:
    """For a config's `run`: a run whose results would be lost, or in which a case failed, is an error."""
    roots = [Path(str(bundle_root))] if bundle_root else []
    if arguments := _command_line():
        tune_own_process()
        roots.insert(0, Path(ensure_tuple(arguments["config_file"])[0]).absolute().parents[1])
    if isinstance(engine, OODTrainer):
        engine.bundle = next((root for root in roots if (root / "configs" / "train.yaml").is_file()), None)
    with _short_exit():
        if output_dir is None:
            raise InputError("set --output_dir")
        engine.run()
        if failed := getattr(engine.state, "failed", 0):
            raise InputError(f"{failed:,} of the cases failed; scores.csv has the reasons")


def _is_monais_command() -> bool:
    return getattr(sys.modules["__main__"], "__package__", None) == "monai.bundle"


def _command_line() -> dict[str, Any]:
    """The options of `python -m monai.bundle run`, read as that command reads them; otherwise none."""
    options: dict[str, Any] = {}
    if _is_monais_command() and sys.argv[1:2] == ["run"]:
        fire.Fire(lambda *_, **given: options.update(given), sys.argv[2:])
    return options if "config_file" in options else {}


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
        if _is_monais_command():
            raise SystemExit(f"Error: {error}") from None
        raise
