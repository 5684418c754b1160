"""The stages in their order. The limits leave 20 of the 480 seconds for unpacking and packing."""

from gpu_check.stage import Stage
from gpu_check.stages import doctor, operations, overhead, ranks, record, resnet, sanitizer, scenarios

STAGES = (
    Stage("doctor", 30, doctor.check),
    Stage("operations", 50, operations.check),
    Stage("sanitizer", 70, sanitizer.check),
    Stage("scenarios", 65, scenarios.check),
    Stage("ranks", 45, ranks.check),
    Stage("record", 40, record.check),
    Stage("overhead", 90, overhead.check),
    Stage("resnet", 70, resnet.check),
)
