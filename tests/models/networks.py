"""The PyTorch networks that are exported, and inputs for them. Nothing here needs PyTorch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt


@dataclass(frozen=True)
class Network:
    # The package that builds it: torchvision, timm, or torch for the ones in exporting.py.
    package: str
    name: str
    # The shape of one sample.
    shape: tuple[int, ...] = (3, 224, 224)
    has_free_batch: bool = False

    def samples(self, count: int, seed: int) -> npt.NDArray[Any]:
        """Noise with a level for each sample and channel, which pooling cannot average away."""
        random = np.random.default_rng(seed)
        levels = random.normal(size=(count, self.shape[0], *[1] * (len(self.shape) - 1)))
        return (levels + random.normal(size=(count, *self.shape))).astype(np.float32)


NETWORKS = [
    Network("torchvision", "squeezenet1_0"),
    Network("torchvision", "squeezenet1_1", has_free_batch=True),
    Network("torch", "lstm", (20, 32), has_free_batch=True),
    Network("timm", "vit_tiny_patch16_224", has_free_batch=True),
    Network("timm", "convnext_atto", has_free_batch=True),
    Network("timm", "swin_tiny_patch4_window7_224", has_free_batch=True),
    Network("timm", "efficientnetv2_rw_t"),
    Network("timm", "regnety_002", has_free_batch=True),
    Network("timm", "mobilevit_xxs", (3, 256, 256), has_free_batch=True),
    Network("timm", "levit_128s"),
    Network("timm", "mixer_s32_224", has_free_batch=True),
    Network("timm", "poolformer_s12"),
    Network("timm", "ghostnet_050"),
    Network("timm", "resnest14d", has_free_batch=True),
    Network("timm", "nf_regnet_b0", (3, 192, 192)),
    Network("timm", "xcit_nano_12_p16_224"),
    Network("torchvision", "inception_v3", (3, 299, 299)),
    Network("torchvision", "densenet121"),
    Network("torchvision", "vgg11"),
]
