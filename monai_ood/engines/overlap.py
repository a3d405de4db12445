"""Letting one network learn from its loss while the next works out its own."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import torch

from monai_ood.support.devices import threads


class Overlap:
    """Thin layers share cores badly, so two networks with half of them each finish sooner than in turn with all.

    What is started here must draw no random numbers. The weights are then those that half the cores give in turn.
    """

    def __init__(self) -> None:
        self._pool: ThreadPoolExecutor | None = None
        self._pending: dict[int, Future[None]] = {}

    @contextmanager
    def among(self, networks: int) -> Iterator[None]:
        """Outside this, and where the cores do not go round, each job is done at once."""
        each = torch.get_num_threads() // networks
        if networks == 1 or not each:
            yield
            return
        try:
            with threads(each), ThreadPoolExecutor(networks) as self._pool:
                yield
        finally:
            self._pool = None

    def start(self, network: int, job: Callable[[], None]) -> None:
        if self._pool:
            self._pending[network] = self._pool.submit(job)
        else:
            job()

    def wait(self, network: int | None = None) -> None:
        """For that network's job, or for all."""
        for own in [own for own in self._pending if network in (own, None)]:
            self._pending.pop(own).result()
