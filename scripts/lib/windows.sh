# shellcheck shell=bash disable=SC2154 # toolchain.sh sets $root and $toolchain.
# Builds for Windows, and runs the result under Wine. For sourcing, after build.sh.

# shellcheck source=scripts/lib/debian.sh
source "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

windows=$toolchain/windows # The libraries that are built for it, and the licences that it carries.
windows_build=$root/build-windows
wine=$toolchain/wine

# In Debian's pool, each with its SHA-256. MinGW-w64's is of the version that the compiler links.
jansson_source=(main/j/jansson/jansson_2.14.orig.tar.gz
    c739578bf6b764aa0752db9a2fdadcfe921c78f1228c7ec0bb47fa804c55d17b)
cmocka_source=(main/c/cmocka/cmocka_1.1.7.orig.tar.xz
    810570eb0b8d64804331f82b29ff47c790ce9cd6b163e98d47a4807047ecad82)
mingw_source=(main/m/mingw-w64/mingw-w64_12.0.0.orig.tar.bz2
    cc41898aac4b6e8dd5cffd7331b9d9515b912df4420a3a612b5ea2955bbeed2f)

# ---- Building -----------------------------------------------------------------------------------

# lld writes the import library for Microsoft's linker.
print_mingw_packages() {
    printf '%s\n' gcc_impl_win-64=14 m2w64-sysroot_win-64=12.0.0 lld=22.1.0 libllvm22=22.1.0
}

# build_dependency NAME [CMAKE OPTION]... installs the source that is unpacked under that name.
build_dependency() {
    local source=$windows/source/$1
    {
        cmake -S "$source" -B "$source/out" -G Ninja --toolchain "$root/cmake/mingw-w64.cmake" \
            --install-prefix "$windows" -DCMAKE_BUILD_TYPE=Release -DCMAKE_POLICY_VERSION_MINIMUM=3.5 \
            "${@:2}" && cmake --build "$source/out" --target install
    } &>"$source/log" || fail "cannot build $1 for Windows: $(<"$source/log")"
}

provide_windows_libraries() {
    local wanted source=$windows/source licences=$windows/licences
    wanted="$root ${jansson_source[*]} ${cmocka_source[*]} ${mingw_source[*]} $(print_mingw_packages)"
    is_stamped "$windows/provided" "$wanted" && return

    say "building in $windows: Jansson and cmocka"
    rm -rf "$windows"
    if ! unpack_debian_source "$source/jansson" "${jansson_source[@]}" ||
        ! unpack_debian_source "$source/cmocka" "${cmocka_source[@]}" ||
        ! unpack_debian_source "$source/mingw" "${mingw_source[@]}" '*/COPYING.MinGW-w64-runtime.txt'; then
        unavailable "Debian's sources cannot be had, so NOTHING WAS BUILT for Windows"
    fi
    build_dependency jansson -DJANSSON_BUILD_DOCS=OFF -DJANSSON_EXAMPLES=OFF -DJANSSON_WITHOUT_TESTS=ON
    build_dependency cmocka -DBUILD_SHARED_LIBS=OFF -DWITH_EXAMPLES=OFF -DPICKY_DEVELOPER=OFF
    install -D --mode=644 "$source/jansson/LICENSE" "$licences/Jansson.txt"
    cp "$source"/mingw/*/COPYING.MinGW-w64-runtime.txt "$licences/MinGW-w64-runtime.txt"
    cp "$toolchain/mingw/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION" "$licences/GCC-runtime.txt"
    rm -rf "$source"
    printf '%s\n' "$wanted" >"$windows/provided"
}

use_windows_tools() {
    use_build_tools
    exclusively provide mingw print_mingw_packages
    export PATH=$toolchain/mingw/bin:$PATH
    exclusively provide_windows_libraries
}

build_for_windows() {
    exclusively cross_build "$windows_build" "$1" "-DCMAKE_TOOLCHAIN_FILE=$root/cmake/mingw-w64.cmake" \
        "-DCMAKE_PREFIX_PATH=$windows" "-DTILEGEMM_NOTICES=$windows/licences" -DTILEGEMM_WERROR=ON \
        "-DCMAKE_CROSSCOMPILING_EMULATOR=$wine/usr/lib/wine/wine64" \
        "-DTILEGEMM_TEST_PYTHON=$toolchain/python/bin/python3"
}

# Writes the zip in build/, beside the other packages.
package_for_windows() {
    build_for_windows tilegemm_command
    exclusively cpack --config "$windows_build/CPackConfig.cmake" -B "$root/build"
}

# ---- Running ------------------------------------------------------------------------------------

# Of all that Debian's Wine depends on, a program with no window or sound needs only these.
wine_packages=(wine64 libwine libz-mingw-w64 libc6 libgcc-s1 libstdc++6 libunwind8 patchelf)

# Wine starts its own programs, so they are told where their dynamic linker and C library are.
provide_wine() {
    local libraries=$wine/usr/lib/x86_64-linux-gnu programs=$wine/usr/lib/wine program
    provide_debian "$wine" --no-deps "${wine_packages[@]}" || return
    is_stamped "$wine/prepared" "$root" && return

    for program in wine64 wineserver64; do
        with_debian "$wine" "$wine/usr/bin/patchelf" --set-interpreter "$libraries/ld-linux-x86-64.so.2" \
            --force-rpath --set-rpath "$libraries" "$programs/$program" || return
    done
    ln --symbolic --force wineserver64 "$programs/wineserver"
    ln --symbolic --force --no-dereference . "$wine/usr/share/wine/wine" # Where its server looks.
    # As libwine's installer does: the text in a DLL's DOS stub marks it as one of Wine's own.
    cp "$wine/usr/x86_64-w64-mingw32/lib/zlib1.dll" "$libraries/wine/x86_64-windows/"
    printf 'Wine builtin DLL%016d' 0 | tr 0 '\0' |
        dd of="$libraries/wine/x86_64-windows/zlib1.dll" bs=1 seek=64 conv=notrunc status=none

    say "making Wine's C: drive in $WINEPREFIX"
    rm -rf "$WINEPREFIX"
    if ! "$WINELOADER" wineboot --init &>"$wine/log" 9>&- || ! "$WINESERVER" --wait; then
        fail "Wine does not start: $(<"$wine/log")"
    fi
    printf '%s\n' "$root" >"$wine/prepared"
}

# Afterwards "$WINELOADER" PROGRAM runs it. Wine passes Vulkan on to this machine's drivers.
use_wine() {
    export WINELOADER=$wine/usr/lib/wine/wine64 WINESERVER=$wine/usr/lib/wine/wineserver64
    export WINEPREFIX=$wine/prefix WINEDEBUG=${WINEDEBUG:--all} LC_ALL=C.UTF-8
    export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
    unset DISPLAY WAYLAND_DISPLAY
    local status=0
    exclusively provide_wine || status=$?
    [[ -f $wine/provided ]] || unavailable "Wine's packages cannot be had, so NOTHING RAN under it"
    return $status
}
