"""The PyTorch networks that are exported, and inputs for them. Nothing here needs PyTorch."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

EXPORTERS = ("torchscript", "dynamo")
# Free axes, each with the other extent that it is tried at.
BATCH = {0: 3}
BATCH_AND_LENGTH = {0: 3, 1: 29}


@dataclass(frozen=True)
class Network:
    # The package that exporting.py builds it with.
    package: str
    name: str
    shape: tuple[int, ...] = (1, 3, 224, 224)
    free: dict[int, int] = field(default_factory=dict)
    # Where this is not 0, the input is that many kinds of token.
    vocabulary: int = 0
    exporters: tuple[str, ...] = EXPORTERS

    def sample(self, seed: int, extents: dict[int, int] | None = None) -> npt.NDArray[Any]:
        """An input of the usual shape, but for `extents`."""
        shape = [(extents or {}).get(axis, usual) for axis, usual in enumerate(self.shape)]
        random = np.random.default_rng(seed)
        if self.vocabulary:
            return random.integers(0, self.vocabulary, shape)
        # Pooling would average plain noise away, so each channel has a level of its own too.
        levels = random.normal(size=shape[:2] + [1] * (len(shape) - 2))
        return (levels + random.normal(size=shape)).astype(np.float32)


SMALL_PICTURE = (1, 3, 128, 160)
SENTENCE = (1, 12)

NETWORKS = [
    Network("torchvision", "inception_v3", (1, 3, 299, 299)),
    Network("torchvision", "squeezenet1_0"),
    Network("torchvision", "squeezenet1_1", free=BATCH),
    Network("torchvision", "vgg11"),
    Network("torchvision", "densenet121"),
    Network("torch", "lstm", (1, 20, 32), BATCH),
    Network("torch", "gru", (1, 20, 32), BATCH),
    Network("torch", "rnn", (1, 20, 32), BATCH),
    Network("timm", "vit_tiny_patch16_224", free=BATCH),
    Network("timm", "convnext_atto", free={0: 3, 2: 96, 3: 160}),
    Network("timm", "swin_tiny_patch4_window7_224", free=BATCH),
    Network("timm", "efficientnetv2_rw_t"),
    Network("timm", "regnety_002", free=BATCH),
    Network("timm", "mobilevit_xxs", (1, 3, 256, 256), BATCH),
    Network("timm", "levit_128s"),
    Network("timm", "mixer_s32_224", free=BATCH),
    Network("timm", "poolformer_s12"),
    Network("timm", "ghostnet_050"),
    Network("timm", "resnest14d", free=BATCH),
    Network("timm", "nf_regnet_b0", (1, 3, 192, 192)),
    Network("timm", "xcit_nano_12_p16_224"),
    # Segmentation, video and detection. The newer exporter cannot trace the detectors.
    Network("torchvision", "lraspp_mobilenet_v3_large", SMALL_PICTURE, {2: 97, 3: 75}),
    Network("torchvision", "mc3_18", (1, 3, 4, 56, 56)),
    Network("torchvision", "ssdlite320_mobilenet_v3_large", SMALL_PICTURE, exporters=EXPORTERS[:1]),
    Network("torchvision", "maskrcnn_resnet50_fpn", SMALL_PICTURE, exporters=EXPORTERS[:1]),
    # Language and speech. Nor can it trace T5 with a free length.
    Network("transformers", "gpt2", SENTENCE, BATCH_AND_LENGTH, vocabulary=500),
    Network("transformers", "llama", SENTENCE, BATCH_AND_LENGTH, vocabulary=500),
    Network("transformers", "t5", SENTENCE, BATCH_AND_LENGTH, 500, EXPORTERS[:1]),
    Network("transformers", "deberta-v2", SENTENCE, BATCH_AND_LENGTH, vocabulary=500),
    Network("transformers", "whisper", (1, 80, 200), BATCH),
    Network("transformers", "wav2vec2", (1, 4000), {0: 2, 1: 5555}),
]
