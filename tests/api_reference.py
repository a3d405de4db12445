"""Writes docs/api.md from the docstrings: python -m tests.api_reference"""

import inspect
import re
from annotationlib import Format
from importlib import import_module

from tests.support import ROOT

PAGE = ROOT / "docs" / "api.md"
PACKAGES = (
    "",
    ".networks",
    ".losses",
    ".transforms",
    ".scores",
    ".model",
    ".handlers",
    ".engines",
    ".guard",
    ".cells",
    ".eeg",
)
_WITH_METHODS = ("Detector", "Result", "Results", "Loss", "Score", "StatisticsInferer", "Preprocessing", "Aggregation")


def api_reference():
    lines = ["# API reference", "", "Made from the docstrings by `python -m tests.api_reference`."]
    for package in (import_module(f"monai_ood{name}") for name in PACKAGES):
        lines += ["", f"## {package.__name__}", "", inspect.getdoc(package)]
        for name in package.__all__:
            member = getattr(package, name)
            if inspect.isclass(member) or inspect.isfunction(member):
                lines += _entry("###", name, member)
            for method, function in vars(member).items() if name in _WITH_METHODS else ():
                if not method.startswith("_") and _own_doc(function):
                    lines += _entry("####", f"{name}.{method}", getattr(member, method))
    return "\n".join(lines) + "\n"


def _entry(level, name, member):
    lines = ["", f"{level} {name}"]
    if callable(member) and not (inspect.isclass(member) and issubclass(member, BaseException | list)):
        lines += ["", f"`{name}({', '.join(_parameters(member))})`"]
    return [*lines, "", _as_markdown(doc)] if (doc := _own_doc(member)) else lines


def _parameters(member):
    for name, parameter in inspect.signature(member, annotation_format=Format.FORWARDREF).parameters.items():
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        plain = isinstance(parameter.default, bool | int | float | str | tuple | None)
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}" if plain else "=…"
        if name != "self":
            yield f"{stars}{name}{default}"


def _own_doc(member):
    """Not one that is inherited, or that `dataclass` has made up."""
    routine = inspect.isroutine(member) or isinstance(member, property)
    doc = member.__doc__ if routine else vars(member).get("__doc__") if inspect.isclass(member) else None
    doc = doc or getattr(getattr(member, "func", None), "__doc__", None)
    return "" if not doc or re.match(r"\w+\(", doc) else inspect.cleandoc(doc)


def _as_markdown(doc):
    doc = re.sub(r"\n {8}", " ", doc)
    doc = re.sub(r"^(Args|Attributes|Returns):$", r"\1:\n", doc, flags=re.MULTILINE)
    return re.sub(r"^ {4}([\w, ]+): ", r"- `\1`: ", doc, flags=re.MULTILINE)


if __name__ == "__main__":
    PAGE.write_text(api_reference(), "utf-8")
