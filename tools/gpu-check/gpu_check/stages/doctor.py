"""The back end loads and runs. What the doctor finds is kept with the results."""

from gpu_check.bench import Bench

BAD_USAGE = 2


def check(bench: Bench) -> str:
    command = [bench.program("scalescope"), "doctor", "--backend", bench.machine.backend]
    process = bench.start([*command, "--out", "hardware.json", "--json", "doctor.json"])
    bench.machine.backend_missing = process.wait() == BAD_USAGE and "back end cannot run" in process.output()
    process.succeed()
    found = bench.read("doctor.json")
    bench.figures.update(found)
    bench.machine.gpu = found["devices"][0]
    versions = [f"{name} {number}" for name, number in found["versions"].items()]
    return "; ".join(
        [f"{len(found['devices'])} x {bench.machine.gpu['name']}", *versions, *found["warnings"]]
    )
