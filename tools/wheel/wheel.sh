# Sourced by ./dev: builds the pip package into build/scalescope-VERSION-....whl.

# sm_80's code also runs on sm_86 and sm_89. Later GPUs compile the PTX that comes with sm_90's.
wheel_architectures='75-real;80-real;90'
wheel_architectures_of_cuda12='60-real;70-real;75-real;80-real;90'
most_wheel_bytes=60000000

architectures_of_major() {
  if [ "$1" = 12 ]; then echo "$wheel_architectures_of_cuda12"; else echo "$wheel_architectures"; fi
}

# PyTorch comes for CUDA 12 and for 13, and each needs a module of its own. The main build has one of them.
wheel() {
  need build viewer wheel
  local SCALESCOPE_CUDA=${SCALESCOPE_CUDA:-ON} asked=${SCALESCOPE_CUDA_ARCHITECTURES:-} others=() bytes
  if [ "$SCALESCOPE_CUDA" = AUTO ] && has_driver; then SCALESCOPE_CUDA=ON; fi
  choose_cuda
  local SCALESCOPE_CUDA_ARCHITECTURES=${asked:-$(architectures_of_major "$cuda_major")}
  build_with_viewer plugins
  if [ "$SCALESCOPE_CUDA" = ON ]; then
    local other_cuda_major=$((cuda_major == 12 ? 13 : 12))
    local tree=$root/build/cuda$other_cuda_major
    SCALESCOPE_CUDA_ARCHITECTURES=${asked:-$(architectures_of_major $other_cuda_major)}
    configure "$tree"
    compile "$tree" cuda_plugin
    others=("$tree/lib/scalescope/cuda.so")
  fi
  "$root/tools/wheel/pack.sh" "$root/build" "$root/build" "${others[@]}"
  bytes=$(stat --format %s "$root"/build/scalescope-*.whl)
  [ "$bytes" -lt "$most_wheel_bytes" ] || die "the wheel is $bytes bytes, and must be under $most_wheel_bytes"
  say "$(cd "$root" && echo build/scalescope-*.whl) is $((bytes / 1000000)) MB. Give it to pip install"
}
