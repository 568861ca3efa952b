#!/usr/bin/env bash
# Format and lint checks on the given folders, or on everything. Needs a configured build/.
set -euo pipefail
cd "$(dirname "$0")/.."
folders=("${@:-.}")

files() {
    git ls-files --cached --others --exclude-standard -- "${folders[@]}" | { grep -E "$1" || true; }
}

# clang-tidy reads the build's unity files, so it parses each heavy header once for many sources.
translation_units() {
    local unit
    files '\.cpp$' >build/lint-sources
    sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' build/compile_commands.json | while read -r unit; do
        if { echo "$unit" && cat "$unit"; } | grep -qFf build/lint-sources; then
            echo "$unit"
        fi
    done
}

echo "lint: dependencies" >&2
/usr/bin/python3 scripts/dependencies.py

echo "lint: clang-format, shellcheck, flake8, mypy" >&2
files '\.(c|h|cpp|hpp)$' | xargs -r clang-format --dry-run --Werror
files '(\.sh|\.bash|^dev|^\.ci/run)$' | xargs -r shellcheck -x
files '\.py$' | xargs -r /usr/bin/python3 -m flake8 --max-line-length 120
files '\.py$' | { grep -vE '^tests/e2e/|/(conftest|test_[^/]*)\.py$' || true; } |
    MYPYPATH=tests/support:tests/guest xargs -r /usr/bin/python3 -m mypy --strict

echo "lint: clang-tidy" >&2
tidy=$(command -v clang-tidy-22 || echo clang-tidy)
translation_units | xargs -r -n 1 -P "$(nproc)" "$tidy" -p build --quiet --config-file=.clang-tidy \
    --extra-arg=-w 2> >(grep -v ' warnings\? generated\.$' >&2)
echo "lint: clean" >&2
