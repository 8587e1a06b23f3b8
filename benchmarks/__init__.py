"""Times Ingot beside its peers. docs/benchmarks.md gives the method."""

import os

# These two report their use over the network unless they are told not to before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
