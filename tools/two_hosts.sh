#!/usr/bin/env bash
# Trains across two network namespaces with a shaped link between them, and prints the table of
# docs/figures.md. It needs root, iproute2, iperf3, and what ./dev build makes.
#
#   tools/two_hosts.sh [SLOW_MBIT [FAST_MBIT]]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
program=$root/build/bin/scalescope
PATH=${SCALESCOPE_DEPS:-$root/.deps}/env/bin:$PATH
slow=${1:-200} fast=${2:-2000}
hosts=("scalescope-$$-0" "scalescope-$$-1") addresses=(10.77.0.1 10.77.0.2)
work=$(mktemp -d)
trap 'for host in "${hosts[@]}"; do ip netns delete "$host"; done; rm -rf "$work"' EXIT

on() { ip netns exec "${hosts[$1]}" "${@:2}"; }

connect_hosts() {
  local side
  for side in 0 1; do ip netns add "${hosts[side]}"; done
  ip link add wire netns "${hosts[0]}" type veth peer name wire netns "${hosts[1]}"
  for side in 0 1; do
    on $side ip address add "${addresses[side]}/24" dev wire
    on $side ip link set wire up
    on $side ip link set lo up
  done
  # mpirun's stand-in for ssh. The second host has its own name, clock and results folder.
  mkdir "$work/job" "$work/elsewhere"
  cat >"$work/enter" <<END
#!/bin/sh
shift
exec ip netns exec ${hosts[1]} unshare --uts --time --monotonic 3600 --fork \\
  sh -c "hostname second; mount --bind $work/elsewhere $work/job; \$*"
END
  chmod +x "$work/enter"
}

shape() {
  local side
  for side in 0 1; do on $side tc qdisc replace dev wire root tbf rate "$1mbit" burst 96kb latency 20ms; done
}

# In MB/s each way while both ways are in use, as they are in an all-reduce.
measure_link() {
  on 1 iperf3 --server --one-off --daemon --bind "${addresses[1]}"
  until on 1 ss --listening --tcp --numeric | grep -q :5201; do sleep 0.05; done
  on 0 iperf3 --client "${addresses[1]}" --bidir --time 4 --json |
    python -c 'import json, sys; end = json.load(sys.stdin)["end"]
print(sum(end[way]["bits_per_second"] for way in ("sum_received", "sum_received_bidir_reverse")) / 16e6)'
}

train() {
  cd "$work/job"
  on 0 mpirun --allow-run-as-root --bind-to none --host "${addresses[0]},${addresses[1]}" \
    --mca plm_rsh_agent "$work/enter" --mca pml ob1 --mca btl self,tcp \
    --mca oob_tcp_if_include wire --mca btl_tcp_if_include wire \
    "$program" run data-parallel --backend cpu --set model=wide-cnn --set model.units=512 \
    --set batch_per_device=256 --set steps=12 --repeat 3 --out "$1" >&2
}

connect_hosts
shape "$slow"
slow_link=$(measure_link)
train slow
shape "$fast"
fast_link=$(measure_link)
train fast
"$program" explain slow/2-*.scope --what-if "link=$((fast / slow))x" --json what-if.json >&2

python - "$slow" "$fast" "$slow_link" "$fast_link" <<'END'
import json, re, sys
print("| Link | iperf3 | Bus bandwidth in the report | Step | Top finding | Error of the clock offset |\n|---|---|---|---|---|---|")
steps = []
for name, mbit, link in zip(("slow", "fast"), sys.argv[1:3], sys.argv[3:5]):
    run = json.load(open(f"{name}/report.json"))["runs"][1]
    bus = re.search(r"bus bandwidth of (.*?/s)", json.dumps(run["findings"]))
    cause = run["findings"][0]["cause"] if run["findings"] else "none"
    error_us = (run["clock_offsets"][1]["offset_ns"] + 3600e9) / 1e3
    steps.append(run["step_ns"]["mean"] / 1e6)
    print(f"| {mbit} Mbit/s | {float(link):.1f} MB/s | {bus[1] if bus else ''} | {steps[-1]:.0f} ms | `{cause}` | {abs(error_us):.1f} µs |")
predicted = json.load(open("what-if.json"))["runs"][0]["what_if"][0]["speedup"]
print(f"\nPredicted from the slow run: {predicted:.2f}x. Measured: {steps[0] / steps[1]:.2f}x.")
END
