# shellcheck shell=bash disable=SC2154 # toolchain.sh sets $toolchain.
# The Python that only the tests need, and its linter. For sourcing, after toolchain.sh.

print_python_packages() {
    printf '%s\n' python=3.13 pip
}

# Wheels, because conda-forge's gguf is too old to decode NVFP4.
install_judges() {
    local wheels=(numpy==2.4.6 gguf==0.19.0) stamp=$toolchain/python/wheels
    provide python print_python_packages
    is_stamped "$stamp" "${wheels[*]}" && return
    say "installing in $toolchain/python: ${wheels[*]}"
    "$toolchain/python/bin/python3" -m pip install --quiet --root-user-action=ignore "${wheels[@]}" ||
        fail "cannot install the tests' Python packages"
    printf '%s\n' "${wheels[*]}" >"$stamp"
}

# NumPy and gguf judge the command and the examples from outside.
use_python_judges() {
    exclusively install_judges
    export CMAKE_PROGRAM_PATH=$toolchain/python/bin${CMAKE_PROGRAM_PATH:+:$CMAKE_PROGRAM_PATH}
}

print_ruff_packages() {
    echo ruff=0.16.9
}

use_ruff() {
    exclusively provide ruff print_ruff_packages
    export PATH=$toolchain/ruff/bin:$PATH
}
