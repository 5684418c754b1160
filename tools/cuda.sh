# Sourced by ./dev: chooses the CUDA toolkit, and installs one where it is needed and none will do.

has_driver() { nvidia-smi --list-gpus >/dev/null 2>&1; }

# query_gpus FIELD: its distinct values as whole numbers, ascending. Compute capability 6.1 is 61.
query_gpus() {
  nvidia-smi --query-gpu="$1" --format=csv,noheader 2>/dev/null |
    sed -En 's/^([0-9]{1,2})\.([0-9])$/\1\2/p; s/^([0-9]{3})\..*/\1/p' | sort -un || true
}

has_gpu_before_turing() { [ "$(query_gpus compute_cap | awk '$1 < 75' | wc -l)" -gt 0 ]; }

# find_header TOOLKIT NAME: prints where CMake would find it.
find_header() {
  local folder
  for folder in "$1"{,/targets/x86_64-linux,/extras/CUPTI}/include /usr/local/include /usr/include{,/x86_64-linux-gnu}; do
    [ -f "$folder/$2" ] && echo "$folder/$2" && return
  done
  return 1
}

# 12.8 is the first nvcc to take our g++. CUDA 13 needs driver 580, and drops Pascal and Volta.
toolkit_suits() {
  local version driver
  version=$("$1/bin/nvcc" --version 2>/dev/null | sed -En 's/.*release ([0-9]+)\.([0-9]+).*/\1 \2/p' |
    awk '{ print $1 * 100 + $2 }') || return 1
  driver=$(query_gpus driver_version | head -1)
  [ "${version:-0}" -ge 1208 ] || return 1
  [ "$version" -lt 1300 ] || { [ "${driver:-580}" -ge 580 ] && ! has_gpu_before_turing; }
}

# cuDNN 9.11 drops Pascal and Volta too.
toolkit_is_complete() {
  local header
  for header in cupti.h nvtx3/nvToolsExt.h cublas_v2.h nccl.h cudnn_graph.h; do
    find_header "$1" "$header" >/dev/null || return 1
  done
  ! has_gpu_before_turing ||
    [ "$(awk '$2 == "CUDNN_MINOR" { print $3 }' "$(find_header "$1" cudnn_version.h)")" -lt 11 ]
}

# A distribution's toolkit in /usr is passed over: its headers cannot be told from the system's.
find_toolkit() {
  local nvcc folder
  nvcc=$(realpath "$(command -v nvcc)" 2>/dev/null) || true
  for folder in "${CUDA_HOME:-}" "${nvcc%/bin/nvcc}" /usr/local/cuda; do
    [ -n "$folder" ] && [ "$folder" != /usr ] && toolkit_suits "$folder" && echo "$folder" && return
  done
  return 0
}

# conda_toolkit MAJOR: sets $toolkit to one whole set in an environment of its own, so that no library meets another
# toolkit's runtime.
conda_toolkit() {
  local group=cuda${1#12}
  toolkit=$deps/$group
  install_groups "$toolkit" "$group"
}

# Sets $cuda_settings to CMake's arguments, and $cuda_major. $other_cuda_major asks for that version of CUDA.
choose_cuda() {
  local mode=${SCALESCOPE_CUDA:-AUTO} toolkit architectures
  [[ $mode =~ ^(AUTO|ON|OFF)$ ]] || die "SCALESCOPE_CUDA must be AUTO, ON or OFF, not '$mode'"
  cuda_settings=(-DSCALESCOPE_CUDA=OFF) cuda_major=
  [ "$mode" != OFF ] || return 0
  toolkit=$(find_toolkit)
  if [ -n "${other_cuda_major:-}" ]; then
    conda_toolkit "$other_cuda_major"
  elif { [ "$mode" = ON ] || has_driver; } && ! { [ -n "$toolkit" ] && toolkit_is_complete "$toolkit"; }; then
    conda_toolkit 12
  fi
  [ -n "$toolkit" ] || return 0
  cuda_major=$("$toolkit/bin/nvcc" --version 2>/dev/null | sed -En 's/.*release ([0-9]+).*/\1/p') || true
  architectures=${SCALESCOPE_CUDA_ARCHITECTURES:-$(query_gpus compute_cap | paste -sd';')}
  if [ -z "$architectures" ]; then
    if has_driver; then architectures=all-major; else architectures=90; fi
  fi
  cuda_settings=(-DSCALESCOPE_CUDA="$mode" -DCUDAToolkit_ROOT="$toolkit"
    -DSCALESCOPE_CUDA_ARCHITECTURES="$architectures")
}
