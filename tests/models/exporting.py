"""Builds the networks with seeded random weights, and exports them."""

import importlib
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from networks import Network

# With fewer, a batch norm after pooling sees too little variance, and the outputs explode.
CALIBRATION_SAMPLES = 16

DETECTOR = {"weights_backbone": None, "num_classes": 4}
TORCHVISION_OPTIONS: dict[str, dict[str, Any]] = {
    "lraspp_mobilenet_v3_large": {"weights_backbone": None},
    "ssdlite320_mobilenet_v3_large": {**DETECTOR, "detections_per_img": 10},
    "maskrcnn_resnet50_fpn": {
        **DETECTOR,
        "min_size": 128,
        "rpn_post_nms_top_n_test": 50,
        "box_detections_per_img": 5,
    },
}
# Every model's configuration takes these names, or an alias of them.
TRANSFORMER_SIZES = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
TRANSFORMER_OPTIONS: dict[str, dict[str, Any]] = {
    "llama": {"num_key_value_heads": 2, "intermediate_size": 160},
    "t5": {"num_decoder_layers": 2},
    "deberta-v2": {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
    "whisper": {"decoder_attention_heads": 4, "decoder_layers": 2, "max_source_positions": 100},
}


class Wrapper(torch.nn.Module):
    """Gives layers the one input and the flat outputs that the tests expect."""

    def __init__(self, function: Callable[..., Any], *layers: Any) -> None:
        super().__init__()
        self.function = function
        self.layers = torch.nn.ModuleList(layers)

    def forward(self, x: Any) -> Any:
        return self.function(x, *self.layers)


def _recurrent(network: Network) -> Any:
    def tag(x: Any, layers: Any, head: Any) -> tuple[Any, ...]:
        steps, states = layers(x)
        return head(steps), *(states if network.name == "lstm" else [states])

    kind = getattr(torch.nn, network.name.upper())
    layers = kind(network.shape[-1], 48, num_layers=2, batch_first=True, bidirectional=True)
    return Wrapper(tag, layers, torch.nn.Linear(96, 7))


def _torchvision(network: Network) -> Any:
    def flatten(x: Any, model: Any) -> Any:
        # A detector gives a dictionary for each picture, and a segmenter one for the batch.
        y = model(x)
        y = y[0] if isinstance(y, list) else y
        return tuple(y.values()) if isinstance(y, dict) else y

    models = importlib.import_module("torchvision").models
    options = TORCHVISION_OPTIONS.get(network.name, {})
    model = models.get_model(network.name, **options)
    if network.name.startswith("maskrcnn"):
        # As created, its masks are so steep that ONNX Runtime's optimisations move them by 1e-4.
        model.roi_heads.mask_predictor.mask_fcn_logits.reset_parameters()
    return Wrapper(flatten, model)


def _transformer(network: Network) -> Any:
    def encode(x: Any, model: Any) -> Any:
        inputs = {model.main_input_name: x}
        if network.vocabulary:
            # Some of the tokens are padding, though never the first.
            inputs["attention_mask"] = ((x % 5 != 0) | (x == x[:, :1])).long()
        if model.config.is_encoder_decoder:
            tokens = x.flip(1) if network.vocabulary else x.argmax(2)[:, :7]
            inputs.update(decoder_input_ids=tokens, decoder_attention_mask=torch.ones_like(tokens))
        return model(**inputs).last_hidden_state

    transformers = importlib.import_module("transformers")
    options = {**TRANSFORMER_SIZES, **TRANSFORMER_OPTIONS.get(network.name, {}), "use_cache": False}
    if network.vocabulary:
        options["vocab_size"] = network.vocabulary
    configuration = transformers.AutoConfig.for_model(network.name, **options)
    return Wrapper(encode, transformers.AutoModel.from_config(configuration))


BUILDERS: dict[str, Callable[[Network], Any]] = {
    "timm": lambda network: importlib.import_module("timm").create_model(network.name),
    "torch": _recurrent,
    "torchvision": _torchvision,
    "transformers": _transformer,
}


def _randomise(module: Any, samples: Any) -> None:
    """Fresh networks hide faults: their biases are zero, and many switch off whole branches."""
    for name, parameter in module.named_parameters():
        if parameter.min() != parameter.max():
            continue
        if "bias" in name:
            parameter.normal_(0.0, 0.1)
        elif parameter.squeeze().ndim > 1:
            parameter.normal_(0.0, parameter[0].numel() ** -0.5)
        else:
            parameter.uniform_(0.3, 0.8)
    norms = [layer for layer in module.modules() if hasattr(layer, "running_mean")]
    for layer in norms:
        # Without momentum, one batch sets the running statistics outright.
        layer.momentum = None
        layer.training = True
    if norms:
        module(samples)


def export(network: Network, dynamo: bool, path: Path) -> None:
    free = {axis: f"axis{axis}" for axis in network.free}
    options: dict[str, Any] = {"dynamo": dynamo, "input_names": ["x"], "verbose": False}
    if free:
        options.update({"dynamic_shapes": [free]} if dynamo else {"dynamic_axes": {"x": free}})
    # The newer exporter takes an extent of 1 to be fixed.
    example = torch.tensor(network.sample(0, {0: 2} if 0 in free else {}))

    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = BUILDERS[network.package](network).eval()
        with torch.no_grad():
            _randomise(module, torch.tensor(network.sample(0, {0: CALIBRATION_SAMPLES})))
        torch.onnx.export(module.eval(), (example,), path, **options)
