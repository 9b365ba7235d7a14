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

# Prints the archive that this machine gets Debian itself from.
debian_mirror() {
    local codename
    codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # apt expands it.
    apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $codename" |
        sed -n 1p | grep .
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

# download_debian STATE PACKAGE...
download_debian() {
    local state=$1 mirror suite
    local keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    if ! has apt-get || ! grep --quiet --line-regexp ID=debian /etc/os-release; then
        say "these come from Debian's packages, and this machine is not Debian: ${*:2}"
        return 1
    fi
    mirror=$(debian_mirror) || {
        say "apt's sources name no Debian mirror"
        return 1
    }
    mkdir -p "$state"/{lists/partial,archives/partial,none} && touch "$state/status" || return
    for suite in "$debian_suite" "$debian_suite-backports"; do
        echo "deb [signed-by=$keyring] $mirror $suite main"
    done >"$state/sources.list"
    private_apt_settings "$state" >"$state/apt.conf"
    apt-get -qq --config-file "$state/apt.conf" update --error-on=any &&
        apt-get -qq --config-file "$state/apt.conf" install --download-only \
            --no-install-recommends --target-release "$debian_suite-backports" "${@:2}"
}

# provide_debian FOLDER PACKAGE... Fails, having said why, if the packages cannot be had.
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
