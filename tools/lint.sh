# Sourced by ./dev: clang-format and clang-tidy over the folders given, or over everything.

sources() {
  git -C "$root" ls-files -z --cached --others --exclude-standard -- "${@:-.}" |
    grep -zE '\.(cpp|h|cu|cuh)$' | (cd "$root" && xargs -0 -r ls -1 2>/dev/null)
}

format() {
  need build lint
  sources "$@" | (cd "$root" && xargs -r -d '\n' clang-format -i)
}

# clang-tidy reads each target as one unity file: parsing the headers is most of its time.
lint() {
  need build test lint
  sources "$@" | (cd "$root" && xargs -r -d '\n' clang-format --dry-run --Werror)
  local tree=$root/build/lint folder
  configure "$tree" -DSCALESCOPE_TESTS=ON -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
  for folder in "${@:-}"; do
    sed -n 's/^ *"file": "\(.*\.c[xp]*\)",\{0,1\}$/\1/p' "$tree/compile_commands.json" |
      grep -F -e "$tree/$folder" -e "$root/$folder"
  done | sort -u | xargs -r -d '\n' -n 1 -P "$jobs" clang-tidy --quiet -p "$tree" \
    --config-file "$root/.clang-tidy" --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-error
  say "clang-format and clang-tidy found nothing"
}
