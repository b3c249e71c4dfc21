# shellcheck shell=bash
# Configuring and building one CMake folder.

parallel_jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# configure FOLDER [CMAKE OPTION]...
configure() {
	local generator=()
	# A folder that exists keeps the generator that it was made with.
	if [[ ! -e $1/CMakeCache.txt ]] && command -v ninja >/dev/null; then
		generator=(-G Ninja)
	fi
	cmake --log-level=NOTICE "${generator[@]}" -S . -B "$@"
}

# build FOLDER [TARGET]
build() {
	cmake --build "$1" --parallel "$parallel_jobs" --target "${2:-all}"
}

# The tests need more packages, so they stay off until ./dev test turns them on.
build_product() {
	if [[ -e build/CMakeCache.txt ]]; then
		configure build
	else
		configure build -DHINDTRACE_TESTS=OFF
	fi
	build build
}
