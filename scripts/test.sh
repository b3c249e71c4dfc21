# shellcheck shell=bash
# The steps of ./dev test.

# ctest counts only whole programs, so a case skipped inside one would go unnoticed.
list_skipped_cases() {
	awk '
		/^[0-9]+\/[0-9]+ Test: / { program = $3 }
		/^\[ RUN +\] / { name = $NF }
		sub(/^skipped: /, "") { print "  " program ": " name " (" $0 ")"; count++ }
		END { print count + 0, "skipped cases" }
	' "$1/Testing/Temporary/LastTest.log"
}

# run_tests FOLDER PATTERN [CMAKE OPTION]...
run_tests() {
	local folder=$1 pattern=$2 status=0
	echo "== Tests in $folder"
	configure "$folder" -DHINDTRACE_TESTS=ON "${@:3}"
	build "$folder"
	(cd "$folder" && ctest --output-on-failure --no-tests=error --parallel "$(nproc)" \
		--tests-regex "${pattern:-.}") || status=$?
	list_skipped_cases "$folder"
	return "$status"
}

look_for_races() {
	echo "== The library and every command on many threads, under ThreadSanitizer"
	# The sanitizer cannot start under the wide address randomisation of newer kernels.
	local launcher=(setarch "$(uname -m)" --addr-no-randomize)
	"${launcher[@]}" true 2>/dev/null || launcher=()
	configure build-tsan -DHINDTRACE_TESTS=ON -DHINDTRACE_SANITIZE=thread
	build build-tsan api.threads
	build build-tsan hindtrace_command
	build build-tsan damage.jobs
	"${launcher[@]}" build-tsan/tests/api.threads
	"${launcher[@]}" build-tsan/tests/damage.jobs
}

# test_aarch64 PACKAGE...
test_aarch64() {
	echo "== The command, built for aarch64"
	if build_for_aarch64 "$@"; then
		tests/install/aarch64.sh build "$PWD/build-aarch64" || (($? == 77))
	else
		echo "skipped: it cannot be built here"
	fi
}
