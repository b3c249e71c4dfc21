# shellcheck shell=bash
# The steps of ./dev test.

# Set by --strict.
is_strict=0
# What ctest is started by, if anything.
launcher=()
# With a sanitizer, more optimization costs more time than it saves.
quick_to_build='-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1 -g1 -DNDEBUG'

# report_skips LOG
# ctest counts only whole programs, so a case skipped inside one would go unnoticed.
report_skips() {
	awk -v strict="$is_strict" -f scripts/skips.awk .ci/allowed-skips "$1"
}

# run_ctest FOLDER [CTEST OPTION]...
run_ctest() {
	local status=0
	(cd "$1" && "${launcher[@]}" ctest --output-on-failure --no-tests=error \
		--parallel "$(nproc)" "${@:2}") || status=$?
	report_skips "$1/Testing/Temporary/LastTest.log" || status=$?
	return "$status"
}

# build_tests FOLDER [CMAKE OPTION]...
build_tests() {
	echo "== Tests in $1"
	configure "$1" -DHINDTRACE_TESTS=ON "${@:2}"
	build "$1"
}

test_quickly() {
	build_tests build
	HINDTRACE_QUICK=1 run_ctest build --label-exclude slow
	echo "./dev test --all adds the slow tests, the heavy consumers, the sanitizers and aarch64."
}

# test_plainly PATTERN
test_plainly() {
	local options=()
	((!is_strict)) || options=(-DHINDTRACE_WERROR=ON)
	build_tests build "${options[@]}"
	run_ctest build --tests-regex "$1"
}

# test_with_sanitizers PATTERN
test_with_sanitizers() {
	build_tests build-asan -DHINDTRACE_SANITIZE=address,undefined "$quick_to_build"
	# A pattern may match only tests that this build leaves out.
	run_ctest build-asan --tests-regex "$1" --no-tests=ignore
}

look_for_races() {
	echo "== The library and every command on many threads, under ThreadSanitizer"
	# The sanitizer cannot start under the wide address randomisation of newer kernels.
	local launcher=(setarch "$(uname -m)" --addr-no-randomize)
	"${launcher[@]}" true 2>/dev/null || launcher=()
	configure build-tsan -DHINDTRACE_TESTS=ON -DHINDTRACE_SANITIZE=thread "$quick_to_build"
	local name names=(api.threads damage.jobs perfdata.survey script.jobs)
	for name in "${names[@]}"; do
		build build-tsan "$name"
	done
	run_ctest build-tsan --tests-regex "^($(IFS='|' && echo "${names[*]}"))\$"
}

# test_aarch64 PACKAGE...
test_aarch64() {
	local log=build/aarch64.log
	echo "== The command, built for aarch64"
	if build_for_aarch64 "$@"; then
		tests/install/aarch64.sh build "$PWD/build-aarch64" | tee "$log" || (($? == 77))
	else
		echo "skipped: it cannot be built for aarch64 here" >"$log"
	fi
	report_skips "$log"
}
