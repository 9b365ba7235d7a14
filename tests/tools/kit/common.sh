# shellcheck shell=bash disable=SC2034 # The tests use what this sets.
# What the kit's tests share. Each is given the build folder, and works in a scratch one.
set -euo pipefail
root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../../..")
build=$(readlink -f "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
kit="$scratch/moved: it's a kit"

fail() {
    echo "FAILED: $*" >&2
    [[ -z ${results:-} ]] || tail -n 20 "$results/log.txt" >&2
    exit 1
}

expect() {
    grep -qE -- "$2" "$1" || fail "$1 has no line like: $2"
}

expect_no() {
    [[ -f $1 ]] || fail "there is no $1"
    ! grep -E -- "$2" "$1" >&2 || fail "$1 has those lines, like: $2"
}

expect_status() {
    local status=0
    "${@:2}" || status=$?
    ((status == $1)) || fail "status $status, not $1, from: ${*:2}"
}

# It is made somewhere else than it is run from. A script stands in for the newer ptxas, and gives the
# build's own cubins, which the simulator can run.
make_kit() {
    cat >ptxas <<'END'
#!/usr/bin/env bash
[[ $1 == --version ]] && echo 'Cuda compilation tools, release 99.1, V99.1.2' || cp "${4%.ptx}.cubin" "$3"
END
    chmod +x ptxas
    "$root/scripts/gpu-kit" made --build "$build" --ptxas ptxas
    mv made "$kit"
}

# run_kit STATUS RESULTS [STEP...]. It finds none of the build's libraries, but $kit_libraries.
run_kit() {
    results=$2
    expect_status "$1" env LD_LIBRARY_PATH="${kit_libraries:-}" "$kit/run" "${@:2}"
    (($(find "$results" -type f | wc -l) <= 6)) || fail "$results has more than six files"
}

# A checkout for tilegemm-adopt to write into.
make_checkout() {
    mkdir -p "$1"/{docs,profiles}
    printf '%s\n' 'Before.' '<!-- scripts/adopt writes from here -->' 'No GPU has been measured.' \
        '<!-- to here -->' 'After.' >"$1/docs/performance.md"
}

# expect_no_adoption SUMMARY. What it printed is left in adopted.txt.
expect_no_adoption() {
    make_checkout untouched
    make_checkout checkout-to-spare
    expect_status 2 "$build/tilegemm-adopt" --root checkout-to-spare "$1" &>adopted.txt
    diff -r untouched checkout-to-spare || fail "$1 changed the checkout"
}
