# Sourced by ./dev: packs an installed tree into build/scalescope-VERSION-linux-x86_64.tar.gz.

package() {
  # A package is for other machines, so this one's GPUs do not decide.
  local SCALESCOPE_CUDA_ARCHITECTURES=${SCALESCOPE_CUDA_ARCHITECTURES:-all-major}
  build_with_viewer plugins
  local name stage=$root/build/package
  name=scalescope-$("$root/build/bin/scalescope" --version | awk 'NR == 1 { print $2 }')-linux-x86_64
  rm -rf "$stage"
  cmake --install "$root/build" --prefix "$stage/$name" --strip >"$root/build/install.log"
  tar -czf "$root/build/$name.tar.gz" --owner 0 --group 0 -C "$stage" "$name"
  rm -r "$stage"
  say "build/$name.tar.gz is $(du -m "$root/build/$name.tar.gz" | cut -f1) MB. Unpack it anywhere, and run bin/scalescope"
}
