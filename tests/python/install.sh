#!/usr/bin/env bash
# install.sh BUILD PYTHON FOLDER: packs the build as a wheel, and installs it into a new virtual environment.
set -euo pipefail
build=$1 python=$2 folder=$3
rm -rf "$folder"
mkdir -p "$folder"
"$(dirname "$0")/../../tools/wheel/pack.sh" "$build" "$folder"
"$python" -m venv --system-site-packages --without-pip "$folder/venv"
"$folder/venv/bin/python" -m pip install --quiet --no-index "$folder"/scalescope-*.whl
