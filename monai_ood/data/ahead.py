"""Reading and preparing cases on several cores, ahead of whatever takes them."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext

import torch
from monai.data import MetaTensor
from torch import Tensor

from monai_ood.data.case import Case
from monai_ood.errors import InputError, about
from monai_ood.support.devices import threads
from monai_ood.transforms.preprocessing import Preprocessing

_WORTH_A_THREAD = 2**16  # values; the work on a smaller image is mostly Python's, which threads cannot share
_SPARE = 5  # cases beyond one for each core, so that the readers need not wait while a batch is judged
_IN_FLIGHT = 2**26  # values of the images at work


def ahead[Item, Done](
    items: Iterable[Item],
    read: Callable[[Item], MetaTensor],
    work: Callable[[Item, MetaTensor], Done],
    parallel: bool = True,
) -> Generator[Future[Done]]:
    """For each item in order, the outcome of `work` on its image. It uses as many cores as torch may.

    The largest image so far says how many can be at work at once. The first is done alone.
    """
    cores, largest = torch.get_num_threads(), 0

    def job(item: Item) -> Done:
        nonlocal largest
        image = read(item)
        largest = max(largest, image.as_tensor().numel())
        return work(item, image)

    waiting: deque[Future[Done]] = deque()
    pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
    try:
        for item in items:
            room = _room(parallel, cores, largest)
            while len(waiting) >= max(1, room):
                yield waiting.popleft()
            if room > 1:
                waiting.append(pool.submit(job, item))
            else:
                yield _at_once(job, item)
        yield from waiting
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # threads that start later would take the workers' setting


def each_read[Done](
    cases: Iterable[Case], preprocessing: Preprocessing, work: Callable[[Case, MetaTensor], Done]
) -> Generator[Future[Done]]:
    """`ahead` for cases. Errors name the case."""

    def named(case: Case, image: MetaTensor) -> Done:
        with about(case.name):
            return work(case, image)

    return ahead(cases, preprocessing.read, named, preprocessing.thread_safe)


def each_prepared(cases: Iterable[Case], preprocessing: Preprocessing) -> Iterator[Future[Tensor]]:
    return each_read(cases, preprocessing, lambda _, image: preprocessing(image).items)


def beside_the_readers(preprocessing: Preprocessing, values: int) -> AbstractContextManager[None]:
    """For work on a case of so many values while the next are read. With every core it would only wait for theirs."""
    cores = torch.get_num_threads()
    return threads(max(1, cores // 2)) if _room(preprocessing.thread_safe, cores, values) > 1 else nullcontext()


def _room(parallel: bool, cores: int, values: int) -> int:
    return min(cores + _SPARE, _IN_FLIGHT // values) if parallel and cores > 1 and values >= _WORTH_A_THREAD else 0


def _at_once[Item, Done](job: Callable[[Item], Done], item: Item) -> Future[Done]:
    future: Future[Done] = Future()
    try:
        future.set_result(job(item))
    except InputError as error:
        future.set_exception(error)
    return future
