# Sourced by ./dev: clang-format, clang-tidy, ruff and mypy over the folders given, or over everything.

# files_ending EXTENSIONS [FOLDER...]
files_ending() {
  local extensions=$1
  shift
  git -C "$root" ls-files -z --cached --others --exclude-standard -- "${@:-.}" |
    { grep -zE "\.($extensions)\$" || true; } | (cd "$root" && xargs -0 -r ls -1 2>/dev/null)
}
sources() { files_ending 'cpp|h|cu|cuh' "$@"; }

# Each is a root of imports, so each is checked by itself.
python_roots=(python probes/record/python tests/probes/record/python tests/cli tools tests/tools/gpu-check)

lint_python() {
  local folder files
  files=$(files_ending py "$@" || true)
  [ -n "$files" ] || return 0
  (cd "$root" && xargs -d '\n' ruff format --quiet --diff <<<"$files" && xargs -d '\n' ruff check --quiet <<<"$files")
  for folder in "${python_roots[@]}"; do
    MYPYPATH=$root/tools/gpu-check mypy --strict --no-error-summary --cache-dir "$root/.cache/mypy" "$root/$folder"
  done
}

format() {
  need build lint
  sources "$@" | (cd "$root" && xargs -r -d '\n' clang-format -i)
  files_ending py "$@" | (cd "$root" && xargs -r -d '\n' ruff format --quiet)
}

# clang-tidy reads each target as one unity file: parsing the headers is most of its time. It passes over the
# sanitized copies of targets, and generated code.
lint() {
  need build viewer test lint
  sources "$@" | (cd "$root" && xargs -r -d '\n' clang-format --dry-run --Werror)
  lint_python "$@"
  local tree=$root/build/lint folder
  configure "$tree" -DSCALESCOPE_TESTS=ON -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
    -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
  # clang-tidy cannot read nvcc's commands, so it gets the kernels as they are compiled for the stand-in.
  if [ $# -gt 0 ] && [[ $(sources "$@") == *.cuh* ]]; then
    set -- "$@" tests/cuda_standin/CMakeFiles/scalescope_standin_kernels
  fi
  for folder in "${@:-}"; do
    sed -n 's/^ *"file": "\(.*\.c[xp]*\)",\{0,1\}$/\1/p' "$tree/compile_commands.json" |
      grep -F -e "$tree/$folder" -e "$root/$folder" || true
  done | grep -vE '_(address|thread)\.dir/|/empty\.cpp$|_pch_|/generated/' | sort -u | xargs -r -d '\n' -n 1 -P "$jobs" clang-tidy --quiet -p "$tree" \
    --config-file "$root/.clang-tidy" --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-error
  say "clang-format, clang-tidy, ruff and mypy found nothing"
}
