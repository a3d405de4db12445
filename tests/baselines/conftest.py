import json

import numpy as np
import pytest
import torch
from PIL import Image

from tests.support import write_rows


@pytest.fixture(scope="session")
def bars(tmp_path_factory):
    """A task of 16×16 pictures: one bar, lying or standing by class. The abnormal ones are bright speckle."""
    folder, random = tmp_path_factory.mktemp("bars"), np.random.default_rng(0)

    def save(name, values):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(values.clip(0, 255).astype(np.uint8)).save(folder / name)
        return name

    def bar(index):
        values, start = random.normal(20, 4, (16, 16)), random.integers(5, 8)
        values[start : start + 4] += random.uniform(150, 200)
        return values.T if index % 2 else values

    rows = [{"image": save(f"train/{n}.png", bar(n)), "class": ("lying", "standing")[n % 2]} for n in range(64)]
    write_rows(folder / "train.csv", rows)
    for index in range(3):
        save(f"test/normal/{index}.png", bar(index))
        save(f"test/speckle/{index}.png", 255 * (random.random((16, 16)) < 0.6))
    return folder


@pytest.fixture(scope="session")
def tiny_dino(tmp_path_factory):
    """A folder laid out as a DINOv2 model on Hugging Face, with random weights."""
    safetensors = pytest.importorskip("safetensors.torch")
    pytest.importorskip("huggingface_hub")
    folder, generator = tmp_path_factory.mktemp("dino"), torch.Generator().manual_seed(0)
    layer = {f"attention.attention.{name}": (8, 8) for name in ("query", "key", "value")}
    layer |= {"attention.output.dense": (8, 8), "mlp.fc1": (32, 8), "mlp.fc2": (8, 32), "norm1": (8,), "norm2": (8,)}
    layers = {f"encoder.layer.0.{name}": shape for name, shape in layer.items()}
    layers |= {"embeddings.patch_embeddings.projection": (8, 3, 2, 2), "layernorm": (8,)}
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
    shapes |= {f"encoder.layer.0.layer_scale{number}.lambda1": (8,) for number in (1, 2)}
    shapes |= {"embeddings.cls_token": (1, 1, 8), "embeddings.position_embeddings": (1, 10, 8)}
    weights = {name: 0.5 * torch.randn(shape, generator=generator) for name, shape in shapes.items()}
    safetensors.save_file(weights, folder / "model.safetensors")
    config = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 2}
    (folder / "config.json").write_text(json.dumps(config))
    return folder
