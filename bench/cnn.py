"""Train a convolutional network on folders of pictures, and export its features to ONNX.

The default is the network of section 4.4 of "Stretching Deep Architectures". The exported
graph ends at the last hidden layer, and takes RGB from 0 to 255:

    python bench/cnn.py cifar10/train cifar10/test -o cnn.onnx
    facerec import --features cnn.onnx -o cnn.model
    facerec eval cifar10/train --test cifar10/test --backbone cnn.model --pipeline pca:50,svm

It needs torch, onnx, numpy and pillow, and prints the network's own accuracy as JSON.
"""

import argparse
import json
import math
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

BATCH = 128


def convolution(inputs: int, outputs: int, side: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, side, padding=side // 2), nn.ReLU()]


def dense(*widths: int) -> list[nn.Module]:
    layers: list[nn.Module] = [nn.Flatten()]
    for width in widths:
        layers += [nn.Dropout(0.25), nn.LazyLinear(width), nn.ReLU()]
    return layers


def paper() -> list[nn.Module]:
    """The paper's table 8."""
    return [
        *convolution(3, 32, 3),
        nn.MaxPool2d(2),
        *convolution(32, 64, 3),
        nn.MaxPool2d(2),
        *dense(512, 256),
    ]


def lenet() -> list[nn.Module]:
    """Two convolutions, two poolings and two dense layers, the classifier being the second."""
    return [
        *convolution(3, 8, 5),
        nn.MaxPool2d(2),
        *convolution(8, 16, 5),
        nn.MaxPool2d(2),
        *dense(200),
    ]


def alexnet() -> list[nn.Module]:
    """AlexNet's order of layers at a quarter of its width, with strides that suit 32x32."""
    return [
        *convolution(3, 24, 3),
        nn.MaxPool2d(3, 2),
        *convolution(24, 64, 3),
        nn.MaxPool2d(3, 2),
        *convolution(64, 96, 3),
        *convolution(96, 96, 3),
        *convolution(96, 64, 3),
        nn.MaxPool2d(3, 2),
        *dense(1024, 1024),
    ]


NETWORKS: dict[str, Callable[[], list[nn.Module]]] = {
    "paper": paper,
    "lenet": lenet,
    "alexnet": alexnet,
}


class Features(nn.Module):  # type: ignore[misc]  # mypy.ini skips torch
    """Layers behind the scaling of their input, so that the ONNX file needs no settings."""

    def __init__(self, layers: list[nn.Module]) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, pictures: Tensor) -> Tensor:
        features: Tensor = self.layers((pictures - 127.5) / 64)
        return features


def load(folder: Path, classes: list[str], side: int) -> tuple[Tensor, Tensor]:
    """Return the pictures of one subfolder a class, as bytes, and their classes."""
    pictures, labels = [], []
    for label, name in enumerate(classes):
        for path in sorted((folder / name).glob("[!.]*")):
            with Image.open(path) as picture:
                pictures.append(np.asarray(picture.convert("RGB").resize((side, side))))
            labels.append(label)
    if not pictures:
        sys.exit(f"{folder} has no pictures in subfolders")
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2), torch.tensor(labels)


def train(network: nn.Module, pictures: Tensor, labels: Tensor, epochs: int) -> None:
    """Run RMSProp at a rate that falls to zero, so that no test picture decides when to stop."""
    optimizer = torch.optim.RMSprop(network.parameters(), lr=1e-3, alpha=0.9, foreach=True)
    steps = epochs * math.ceil(len(labels) / BATCH)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    network.train()
    for epoch in range(epochs):
        total = 0.0
        for batch in torch.randperm(len(labels)).split(BATCH):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(network(pictures[batch].float()), labels[batch])
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item() * len(batch)
        print(f"epoch {epoch + 1} of {epochs}: loss {total / len(labels):.3f}", file=sys.stderr)


def accuracy(network: nn.Module, pictures: Tensor, labels: Tensor) -> float:
    network.eval()
    with torch.no_grad():
        chosen = torch.cat([network(batch.float()).argmax(1) for batch in pictures.split(BATCH)])
    return int((chosen == labels).sum()) / len(labels)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("train", type=Path, help="a folder with one subfolder a class")
    parser.add_argument("test", type=Path, help="another, with the same classes")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the ONNX file to write")
    parser.add_argument("--network", choices=NETWORKS, default="paper")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--side", type=int, default=32, help="pictures are resampled to this")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    torch.set_flush_denormal(True)
    classes = sorted(path.name for path in args.train.glob("[!.]*") if path.is_dir())
    training, test = load(args.train, classes, args.side), load(args.test, classes, args.side)
    example = torch.zeros(1, 3, args.side, args.side)
    features = Features(NETWORKS[args.network]())
    network = nn.Sequential(features, nn.Linear(features(example).shape[1], len(classes)))
    train(network, *training, args.epochs)
    result = {"network": args.network, "epochs": args.epochs, "accuracy": accuracy(network, *test)}
    torch.onnx.export(features, (example,), args.output, opset_version=17, dynamo=False)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
