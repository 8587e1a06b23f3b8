"""Trains the demo's network, and writes digits.onnx, labels.txt and digit.png beside this script.

It needs onnx, pillow, scikit-learn and torch. README.md in this folder credits the data.
"""

from pathlib import Path
from typing import Any

import torch
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

FOLDER = Path(__file__).parent
LABELS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
EPOCHS = 40
BATCH = 32
ENLARGEMENT = 16


def make_network() -> Any:
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.Conv2d(16, 16, 3, padding=1, groups=16),
        nn.Conv2d(16, 24, 1),
        nn.BatchNorm2d(24),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(24 * 4 * 4, len(LABELS)),
    )


def train(network: Any, images: Any, digits: Any) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), lr=2e-3, weight_decay=0.05)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), digits[batch]).backward()
            optimizer.step()


def main() -> None:
    torch.manual_seed(0)
    data = load_digits()
    # A pixel counts the inked points of a 4x4 block, so it runs from 0 to 16.
    images = torch.tensor(data.images[:, None] / 16, dtype=torch.float32)
    train_images, held_images, train_digits, held_digits = train_test_split(
        images, torch.tensor(data.target), test_size=0.2, random_state=0
    )

    network = make_network()
    train(network, train_images, train_digits)
    classifier = nn.Sequential(network, nn.Softmax(dim=1)).eval()
    right = (classifier(held_images).argmax(1) == held_digits).sum()
    print(f"{right} of {len(held_digits)} held-out digits are classified rightly")

    torch.onnx.export(
        classifier,
        (held_images[:1],),
        FOLDER / "digits.onnx",
        input_names=["picture"],
        output_names=["probabilities"],
        opset_version=17,
        dynamo=False,
    )
    (FOLDER / "labels.txt").write_text("".join(f"{label}\n" for label in LABELS))
    pixels = (held_images[0, 0] * 255).round().to(torch.uint8).numpy()
    enlarged = pixels.repeat(ENLARGEMENT, axis=0).repeat(ENLARGEMENT, axis=1)
    Image.fromarray(enlarged).save(FOLDER / "digit.png")
    print(f"digit.png shows a {LABELS[held_digits[0]]}")


if __name__ == "__main__":
    main()
