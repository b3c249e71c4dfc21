# shellcheck shell=bash
# Cross-building the command for aarch64.

sysroot=$PWD/build-aarch64/sysroot

# apt-get with lists, a cache and an empty system of its own, so that the machine's do not change.
download_for_aarch64() {
	local state=$1 apt
	mkdir -p "$state"/{lists,archives}/partial
	: >"$state/status"
	cat >"$state/config" <<-END
		#clear APT::Architectures;
		#clear APT::Update;
		APT { Architecture "arm64"; Install-Recommends "false"; Sandbox::User "$(id -un)"; };
		Dir { Cache "$state"; State "$state"; State::status "$state/status"; };
		Debug::NoLocking "true";
		Acquire::Retries "3";
	END
	apt=(apt-get -qq --config-file "$state/config")
	"${apt[@]}" update && "${apt[@]}" install --download-only --yes "${@:2}" >/dev/null
}

# make_sysroot PACKAGE...
make_sysroot() {
	local state=$PWD/build-aarch64/apt package link
	[[ $(cat "$sysroot/packages" 2>/dev/null) != "$*" ]] || return 0
	command -v apt-get >/dev/null && download_for_aarch64 "$state" "$@" || return 1

	rm -rf "$sysroot"
	mkdir -p "$sysroot/usr/lib"
	ln -s usr/lib "$sysroot/lib"
	for package in "$state"/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$package" |
			tar -x --keep-directory-symlink -C "$sysroot" || return 1
	done
	# An absolute link would lead out of the sysroot.
	while read -r link; do
		ln -sfn "$sysroot$(readlink "$link")" "$link"
	done < <(find "$sysroot/usr/lib" -type l -lname '/*')
	rm -rf "$state"
	echo "$*" >"$sysroot/packages"
}

# build_for_aarch64 PACKAGE...
build_for_aarch64() {
	if ! command -v aarch64-linux-gnu-gcc >/dev/null; then
		echo "dev: aarch64-linux-gnu-gcc is not installed" >&2
		return 1
	fi
	if ! make_sysroot "$@"; then
		echo "dev: cannot download the arm64 packages of: $*" >&2
		return 1
	fi
	# A folder that was configured without the sysroot remembers other libraries.
	grep -qs "$sysroot" build-aarch64/CMakeCache.txt || rm -rf build-aarch64/CMake{Cache.txt,Files}
	configure build-aarch64 -DCMAKE_TOOLCHAIN_FILE="$PWD/cmake/aarch64.cmake" \
		-DCMAKE_SYSROOT="$sysroot" -DHINDTRACE_TESTS=OFF -DHINDTRACE_WERROR=ON || exit
	build build-aarch64 || exit
}
