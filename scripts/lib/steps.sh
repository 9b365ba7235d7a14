# shellcheck shell=bash disable=SC2154 # toolchain.sh sets $root.
# For the scripts that test a package in steps. For sourcing, after toolchain.sh.

# expect WHAT ACTUAL EXPECTED
expect() {
    [[ $2 == "$3" ]] || fail "$1 is not as expected:"$'\n'"$(diff <(echo "$3") <(echo "$2"))"
}

# Prints the API's functions, sorted.
declared_functions() {
    cat "$root"/runtime/include/tilegemm/*.h | tr '\n' ' ' |
        grep --only-matching --perl-regexp 'TG_API [\w *]*?\Ktg_\w+(?=\()' | sort
}

# run_steps TITLE FOLDER FUNCTION... runs each in an empty folder there, and fails if any did.
run_steps() {
    local step failed=0
    for step in "${@:3}"; do
        mkdir "$2/$step"
        # In the background, because `set -e` does not reach into a command that is being tested.
        (cd "$2/$step" && "$step") &>"$2/log" &
        if wait $!; then
            echo "$step passed"
        else
            tail -n 60 "$2/log"
            echo "$step FAILED"
            failed=$((failed + 1))
        fi
    done
    echo "$1: $(($# - 2 - failed)) passed, $failed failed"
    ((failed == 0))
}
