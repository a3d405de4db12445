import json

import torch
from safetensors.torch import save_file


def write_tiny_dino(folder):
    """Laid out as a DINOv2 model on Hugging Face, with random weights."""
    folder.mkdir(exist_ok=True)
    generator = torch.Generator().manual_seed(0)
    layer = {f"attention.attention.{name}": (8, 8) for name in ("query", "key", "value")}
    layer |= {"attention.output.dense": (8, 8), "mlp.fc1": (32, 8), "mlp.fc2": (8, 32), "norm1": (8,), "norm2": (8,)}
    layers = {f"encoder.layer.0.{name}": shape for name, shape in layer.items()}
    layers |= {"embeddings.patch_embeddings.projection": (8, 3, 2, 2), "layernorm": (8,)}
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
    shapes |= {f"encoder.layer.0.layer_scale{number}.lambda1": (8,) for number in (1, 2)}
    shapes |= {"embeddings.cls_token": (1, 1, 8), "embeddings.position_embeddings": (1, 10, 8)}
    weights = {name: 0.5 * torch.randn(shape, generator=generator) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    config = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 2}
    (folder / "config.json").write_text(json.dumps(config))
    return folder
