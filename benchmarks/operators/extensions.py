"""Ops from outside the standard, most of which ONNX Runtime's optimisers write into models."""

from benchmarks.operators.case import Case, floats, integers, weights

TOKENS = floats(1, 128, 384)
WIDE = floats(1, 128, 1536)
VECTOR = weights(384)
HEADS = floats(1, 12, 128, 32)

CASES = [
    Case("ai.onnx.preview.FlexAttention", HEADS, HEADS, HEADS),
    Case("SimplifiedLayerNormalization", TOKENS, VECTOR),
    *(Case(f"com.microsoft.{op}", WIDE) for op in ["Gelu", "QuickGelu"]),
    *(Case(f"com.microsoft.{op}", WIDE, weights(1536)) for op in ["BiasGelu", "FastGelu"]),
    Case("com.microsoft.SkipLayerNormalization", TOKENS, TOKENS, VECTOR, VECTOR, VECTOR),
    Case("com.microsoft.SkipSimplifiedLayerNormalization", TOKENS, TOKENS, VECTOR),
    Case("com.microsoft.FusedMatMul", HEADS, HEADS, transB=1, alpha=0.2),
    Case("com.microsoft.FusedGemm", floats(128, 384), weights(384, 384), VECTOR, activation="Relu"),
    Case(
        "com.microsoft.FusedConv", floats(1, 64, 28, 28), weights(64, 64, 3, 3), activation="Relu"
    ),
    Case("com.microsoft.Attention", TOKENS, weights(384, 1152), weights(1152), num_heads=12),
    Case("com.microsoft.MultiHeadAttention", TOKENS, TOKENS, TOKENS, num_heads=12),
    Case(
        "com.microsoft.EmbedLayerNormalization",
        integers(1, 128, high=8000, dtype="int32"),
        integers(1, 128, high=2, dtype="int32"),
        *[weights(rows, 384) for rows in (8000, 512, 2)],
        VECTOR,
        VECTOR,
        outputs=2,
    ),
]
