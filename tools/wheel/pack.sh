#!/usr/bin/env bash
# pack.sh BUILD OUT [MODULE...]: makes the wheel in the folder OUT, from a finished build and any more cuda.so.
# cmake, patchelf, strip and wheel are taken from PATH.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd) build=$1 out=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
home=$work/wheel/scalescope modules=$work/wheel/scalescope/lib/scalescope

SCALESCOPE_SYSTEM_OPENGL=1 cmake --install "$build" --prefix "$home" --strip >/dev/null
cp "$here"/../../python/scalescope/{*.py,py.typed} "$home"
rm -rf "$home/share/scalescope/fonts"
x86_64-conda-linux-gnu-strip --strip-debug "$modules"/libraries/*

# Every OpenGL has libGL, and not every one libOpenGL.
[ ! -f "$modules/viewer.so" ] || patchelf --replace-needed libOpenGL.so.0 libGL.so.1 "$modules/viewer.so"
[ ! -f "$modules/cuda.so" ] || set -- "$@" "$(mv "$modules/cuda.so" "$work" && echo "$work/cuda.so")"
for module; do
  major=$(patchelf --print-needed "$module" | sed -n 's/^libcublas\.so\.//p')
  x86_64-conda-linux-gnu-strip --strip-unneeded -o "$modules/cuda-$major.so" "$module"
done
# Nothing may be looked for where this machine had it.
shopt -s nullglob
for module in "$modules"/{cuda-,mpi}*.so; do patchelf --force-rpath --set-rpath '$ORIGIN/libraries' "$module"; done

version=$("$home/bin/scalescope" --version | awk 'NR == 1 { print $2 }')
info=$work/wheel/scalescope-$version.dist-info
mkdir "$info"
sed "s/@version@/$version/" "$here/METADATA.in" | cat - "$here/../../README.md" >"$info/METADATA"
printf 'Wheel-Version: 1.0\nGenerator: scalescope\nRoot-Is-Purelib: false\nTag: py3-none-manylinux_2_28_x86_64\n' >"$info/WHEEL"
printf '[console_scripts]\nscalescope = scalescope.__main__:main\n' >"$info/entry_points.txt"
rm -f "$out"/scalescope-*.whl
wheel pack "$work/wheel" --dest-dir "$out" >/dev/null
