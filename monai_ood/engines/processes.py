"""Working alone, or as one of several processes under `torchrun`."""

import atexit
import io
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import chain, cycle
from typing import Any

import numpy as np
import torch
from torch import distributed, nn

from monai_ood.data.case import Case
from monai_ood.errors import InputError
from monai_ood.model.result import Result

Scoring = Callable[[list[Case]], Iterator[list[Result]]]
_PATIENCE = timedelta(days=2)  # the leader may read or write for long; torchrun ends all processes when one fails


class OneProcess:
    """What an engine asks of its processes. The one that `leads` runs the handlers, and so writes every file."""

    rank, count = 0, 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @contextmanager
    def joined(self, device: torch.device) -> Iterator[None]:
        yield

    def shared(self, value: Any) -> Any:
        """The leader's value."""
        return value

    def averaging(self, objective: nn.Module) -> nn.Module:
        """The module, with its gradients averaged over the processes."""
        return objective

    def scored(self, cases: list[Case], score: Scoring) -> Iterator[list[Result]]:
        """The leader gets the results of its `cases`, in order."""
        return score(cases)


class Processes(OneProcess):
    """PyTorch's distributed data parallelism, with one process for each device."""

    def __init__(self) -> None:
        if "WORLD_SIZE" not in os.environ:
            raise InputError("multi_gpu needs torchrun, as in: torchrun --nproc_per_node 2 -m monai.bundle run ...")
        self.rank, self.count = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])

    @contextmanager
    def joined(self, device: torch.device) -> Iterator[None]:
        with ExitStack() as stack:
            if device.type == "cuda":
                torch.cuda.set_device(device)
            if not distributed.is_initialized():
                backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
                distributed.init_process_group(backend, timeout=_PATIENCE)
                atexit.register(distributed.destroy_process_group)  # a program may fit, and then score
            if not self.leads:
                stack.enter_context(redirect_stdout(io.StringIO()))
                stack.enter_context(redirect_stderr(io.StringIO()))
            yield

    def shared(self, value: Any) -> Any:
        box = [value]
        distributed.broadcast_object_list(box, 0)
        return box[0]

    def averaging(self, objective: nn.Module) -> nn.Module:
        # A static graph may leave parameters unused, as a loss does with a head that it has no use for.
        return nn.parallel.DistributedDataParallel(objective, static_graph=True)

    def scored(self, cases: list[Case], score: Scoring) -> Iterator[list[Result]]:
        """The leader deals the cases out in turn, without padding, and collects their results in the same turn."""
        own: list[Any] = [None]
        hands = [cases[rank :: self.count] for rank in range(self.count)]
        distributed.scatter_object_list(own, hands if self.leads else None, 0)
        if not self.leads:
            for results in score(own[0]):
                distributed.send_object_list([list(map(_portable, results))], 0)
            yield []  # an engine must iterate at least once
            return
        streams = [chain.from_iterable(_received(rank) if rank else score(hands[0])) for rank in range(self.count)]
        for _, stream in zip(cases, cycle(streams)):
            yield [next(stream)]


def _portable(result: Result) -> Result:
    """With its map made, and without its detector."""
    return replace(result, make_map=None if result.map is None else partial(np.asarray, result.map), restore=None)


def _received(rank: int) -> Iterator[list[Result]]:
    while True:
        box: list[Any] = [None]
        distributed.recv_object_list(box, rank)
        yield box[0]
