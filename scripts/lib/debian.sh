# shellcheck shell=bash
# Tools that only Debian packages. For sourcing, after toolchain.sh.
# The packages and all that they depend on are unpacked in .toolchain, and none is installed.

debian_suite=trixie
debian_architecture= # This machine's, unless a caller names another.
unavailable_status=3

unavailable() {
    say "SKIPPED: $*"
    exit $unavailable_status
}

# debian_mirror WANTED... prints the archive that this machine gets Debian itself from.
debian_mirror() {
    local codename
    if ! has apt-get || ! grep --quiet --line-regexp ID=debian /etc/os-release; then
        say "these come from Debian's packages, and this machine is not Debian: $*"
        return 1
    fi
    codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # apt expands it.
    apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $codename" |
        sed -n 1p | grep . && return
    say "apt's sources name no Debian mirror"
    return 1
}

# Prints settings that keep apt's state in the folder $1, and off the hooks that write elsewhere.
private_apt_settings() {
    cat <<END
Dir::State "$1"; Dir::State::status "$1/status"; Dir::Cache "$1"; Dir::Log "$1";
Dir::Etc::SourceList "$1/sources.list"; Dir::Etc::SourceParts "$1/none";
Dir::Etc::Preferences "$1/preferences"; Dir::Etc::PreferencesParts "$1/none";
APT::Sandbox::User "$(id --user --name)"; Acquire::Languages "none"; Acquire::Retries "2";
${debian_architecture:+APT::Architecture \"$debian_architecture\"; APT::Architectures \"$debian_architecture\";}
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
}

# download_debian STATE [--no-deps] PACKAGE...
download_debian() {
    local state=$1 mirror suite
    local keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    mirror=$(debian_mirror "${@:2}") || return
    mkdir -p "$state"/{lists/partial,archives/partial,none} && touch "$state/status" || return
    for suite in "$debian_suite" "$debian_suite-backports"; do
        echo "deb [signed-by=$keyring] $mirror $suite main"
    done >"$state/sources.list"
    private_apt_settings "$state" >"$state/apt.conf"
    apt-get -qq --config-file "$state/apt.conf" update --error-on=any || return
    if [[ $2 == --no-deps ]]; then
        (cd "$state/archives" && apt-get -qq --config-file "$state/apt.conf" download "${@:3}")
    else
        apt-get -qq --config-file "$state/apt.conf" install --download-only \
            --no-install-recommends --target-release "$debian_suite-backports" "${@:2}"
    fi
}

# unpack_debian_source FOLDER PATH SHA256 [MEMBER]... unpacks a tarball of Debian's pool.
unpack_debian_source() {
    local mirror tarball=$1/${2##*/}
    mirror=$(debian_mirror "$2") && mkdir -p "$1" &&
        /usr/lib/apt/apt-helper -qq -o "APT::Sandbox::User=$(id --user --name)" -o Acquire::Retries=2 \
            download-file "${mirror%/}/pool/$2" "$tarball" "SHA256:$3" &&
        tar --extract --file "$tarball" --directory "$1" --strip-components 1 --wildcards "${@:4}"
}

# provide_debian FOLDER [--no-deps] PACKAGE... Fails, having said why, if the packages cannot be had.
provide_debian() {
    local folder=$1 wanted package
    wanted="${*:2} $(cksum <"${BASH_SOURCE[0]}")"
    is_stamped "$folder/provided" "$wanted" && return

    say "unpacking in $folder: ${*:2}"
    rm -rf "$folder"
    download_debian "$folder/apt" "${@:2}" || return
    for package in "$folder"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$folder" || return
    done
    rm -rf "$folder/apt"
    printf '%s\n' "$wanted" >"$folder/provided"
}

# with_debian FOLDER [LINKER OPTION]... PROGRAM [ARGUMENT]... What is in FOLDER needs a newer C
# library than the machine may have, so the program is started by the dynamic linker that came too.
with_debian() {
    local libraries linker
    libraries=$1/usr/lib/$(uname -m)-linux-gnu
    linker=("$libraries"/ld-linux*.so.*)
    "${linker[0]}" --library-path "$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "${@:2}"
}
