"""The guard as an Ignite handler."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ignite.distributed as idist
from ignite.engine import Engine, Events
from monai.utils import ImageMetaKey

from monai_ood.errors import InputError
from monai_ood.guard.verdict import Guard, Verdict
from monai_ood.model.detector import Detector
from monai_ood.support.console import count, say
from monai_ood.support.storage import atomic_file
from monai_ood.support.tables import write_table

_COLUMNS = ("path", *Verdict._fields)


class OODGuardHandler:
    """Before each iteration, puts a `Verdict` for each image of the batch in `engine.state.ood`.

    An image that was loaded from a file is read again, so the pipeline's own cropping and scaling play no part.

    Args:
        table: a CSV to write the verdicts to when the run ends.
        key: where a batch holds its images: a dictionary's key, a tuple's index, or None for the batch itself.
        options: those of `Guard`: alpha, group, device, trust_code.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Detector,
        table: str | os.PathLike[str] | None = None,
        key: str | int | None = "image",
        **options: Any,
    ) -> None:
        self.guard, self.key = Guard(model, **options), key
        self.table = None if table is None else Path(table).expanduser()

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_STARTED, self._judge)
        engine.add_event_handler(Events.COMPLETED, self._finish)

    def _start(self, engine: Engine) -> None:
        if self.table and self.table.exists() and not self.table.read_bytes().startswith(",".join(_COLUMNS).encode()):
            raise InputError(f"{self.table}: it is not from an earlier run of the guard and would be overwritten")
        self._rows: list[dict[str, Any]] = []
        self._channel_files = _channel_files(engine.state.dataloader, self.key)

    def _judge(self, engine: Engine) -> None:
        images = self._images(engine.state.batch)
        files = getattr(images, "meta", {}).get(ImageMetaKey.FILENAME_OR_OBJ) or [None] * len(images)
        verdicts = []
        for index, file in enumerate(files):
            verdicts.append(self.guard(self._channel_files.get(file, file) if file else images[index]))
            self._rows.append({"path": file or f"input {len(self._rows) + 1}", **verdicts[-1]._asdict()})
        engine.state.ood = verdicts  # type: ignore[attr-defined]

    def _images(self, batch: Any) -> Any:
        try:
            return batch if self.key is None else batch[self.key]
        except LookupError, TypeError:
            found = f"; it has {', '.join(map(repr, batch))}" if isinstance(batch, Mapping) else ""
            raise InputError(f"the guard finds no {self.key!r} in the batch{found}. Set its key (--ood_key)") from None

    def _finish(self) -> None:
        flagged = sum(row["is_ood"] for row in self._rows)
        say(f"Guard: {flagged:,} of {count(len(self._rows), 'input')} flagged at alpha {self.guard.alpha:g}")
        if self.table:
            rank = f".rank{idist.get_rank()}" if idist.get_world_size() > 1 else ""
            with atomic_file(self.table.with_stem(self.table.stem + rank)) as partial:
                write_table(partial, self._rows, _COLUMNS)


def _channel_files(loader: Any, key: str | int | None) -> dict[str, Any]:
    """Of an image that was stacked from several files, MONAI remembers only the first. The data list has them all."""
    items = getattr(getattr(loader, "dataset", None), "data", None)
    if not isinstance(items, list | tuple):
        return {}
    listed: list[Any] = [item.get(key) for item in items if isinstance(item, Mapping)]
    return {str(Path(files[0])): files for files in listed if _is_file_list(files)}


def _is_file_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) > 1 and isinstance(value[0], str | os.PathLike)
