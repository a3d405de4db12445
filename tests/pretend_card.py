"""A CUDA card that is not there: tensors stay on the CPU, and remember whether they are meant to be on it.

It notices what real CUDA would refuse: operands on both sides, NumPy arrays of the card's tensors, and the CPU's
random generators. It runs no kernel, graph or reduced precision of the card's.
"""

from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CARD = torch.device("cuda", 0)
_PASSED_ON = ("__set__", "untyped_storage", "_has_compatible_shallow_copy_type", "_parse_to", "__reduce_ex__")
_MAY_MIX = ("copy_", "view_as", "expand_as", "backward", "__deepcopy__")


def is_there(tensor):
    return vars(tensor.untyped_storage()).get("on_card", False)


def _placed(result, there):
    for tensor in tree_leaves(result):
        if isinstance(tensor, Tensor):
            tensor.untyped_storage().on_card = there
    return result


class _Rules(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        name, options = getattr(function, "__name__", ""), dict(options or {})
        if name in _PASSED_ON:
            return function(*arguments, **options)
        if name == "__get__":
            return self._attribute(function, arguments[0])
        if name in ("to", "cpu", "pin_memory"):
            return self._moved(name, *arguments, **options)
        operands = [item for item in tree_leaves((arguments, options)) if isinstance(item, Tensor)]
        there, left_behind = any(map(is_there, operands)), [own for own in operands if own.ndim and not is_there(own)]
        if name in ("__getitem__", "__setitem__") and is_there(arguments[0]):  # indices may come from the CPU
            left_behind = [own for own in left_behind if any(own is value for value in arguments[2:])]
        assert not (there and left_behind and name not in _MAY_MIX), f"{name} mixes devices"
        assert not (there and name in ("numpy", "__array__")), "NumPy cannot read the card"
        if options.get("device") is not None:
            there = torch.device(options["device"]).type == "cuda"
            options |= {"device": "cpu"} if there else {}
        assert not (there and options.get("generator")), f"{name} has the CPU's generator"
        result = function(*arguments, **options)
        return _placed(result, True) if there and name not in ("copy_", "view_as", "expand_as") else result

    def _attribute(self, getter, tensor):
        name, value = getattr(getter.__self__, "__name__", ""), getter(tensor)
        if not is_there(tensor):
            return value
        return (
            _placed(value, True)
            if name == "grad"
            else {"device": CARD, "is_cuda": True, "is_cpu": False}.get(name, value)
        )

    def _moved(self, name, tensor, *arguments, copy=False, **options):
        device, dtype, *_ = (
            torch._C._nn._parse_to(*arguments, **options) if name == "to" else (torch.device("cpu"), None)
        )
        there = is_there(tensor) if device is None else device.type == "cuda"
        there = is_there(arguments[0]) if arguments and isinstance(arguments[0], Tensor) else there
        return _placed(tensor.to(dtype or tensor.dtype, copy=copy or there != is_there(tensor)), there)


@contextmanager
def pretend_card():
    facts = {
        "torch.cuda._lazy_init": lambda: None,
        "torch.cuda.get_device_name": lambda device: "a pretend card",
        "torch.cuda.mem_get_info": lambda device: (2**34, 2**34),
        "torch.cuda.is_bf16_supported": lambda **_: False,
        "torch.cuda.default_generators": [torch.Generator()],
        "torch.random.fork_rng": lambda *_: nullcontext(),
        "monai_ood.engines.trainer.Replayed": lambda update, device: update,
    }
    with ExitStack() as stack:
        for name, value in facts.items():
            stack.enter_context(patch(name, value))
        with _Rules():
            yield
