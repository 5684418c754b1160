# Sourced by ./dev: packs the GPU check into build/gpu-bundle. docs/reference/gpu-check.md says how to run it.

most_bundle_bytes=56000000

# The test programs go beside the wheel's program, and take its libraries and its module.
gather_bundle() {
  local home=$1 tests=$1/scalescope/bin
  mkdir -p "$tests"
  cp -R "$root"/tools/gpu-check/{check.py,gpu_check} "$home"
  cp "$root"/build/{bin/cuda_gpu_test,tests/bin/engine_test} "$tests"
  ldd "$tests"/* | sed -n 's/.* => \(.*\/libg\(test\|mock\).*\) (0x.*/\1/p' | sort -u | xargs -r -d '\n' cp -L -t "$tests"
  x86_64-conda-linux-gnu-strip --strip-unneeded "$tests"/*
  patchelf --force-rpath --set-rpath '$ORIGIN:$ORIGIN/../lib/scalescope/libraries' "$tests"/*
}

gpu_bundle() {
  local SCALESCOPE_CUDA=ON out=$root/build/gpu-bundle bytes
  wheel
  choose_cuda
  local SCALESCOPE_CUDA_ARCHITECTURES=${SCALESCOPE_CUDA_ARCHITECTURES:-$(architectures_of_major "$cuda_major")}
  build_with_tests cuda_gpu_test engine_test

  rm -rf "$out"
  gather_bundle "$out/unpacked"
  # gzip, since a bare GPU machine may have nothing better.
  tar -cf "$out/bundle.tar.gz" --use-compress-program 'gzip -9' --exclude __pycache__ -C "$out/unpacked" .
  rm -r "$out/unpacked"
  cp "$root/tools/gpu-check/run" "$root"/build/scalescope-*.whl "$out"

  bytes=$(du --bytes --summarize "$out" | cut -f1)
  [ "$bytes" -lt "$most_bundle_bytes" ] || die "the bundle is $bytes bytes, and must be under $most_bundle_bytes"
  say "build/gpu-bundle is $((bytes / 1000000)) MB. On a machine with a GPU and PyTorch, run build/gpu-bundle/run"
}
