# shellcheck shell=bash
# What the tests of installing share. Each takes the build folder, and works outside the checkout.
set -euo pipefail
source_folder=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
build_folder=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
set -o errtrace
cd "$work"
export HOME=$work LC_ALL=C
unset DEBUGINFOD_URLS PERF_BUILDID_DIR HINDTRACE_LIBRARY LD_LIBRARY_PATH
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

skip() {
	echo "skipped: $1"
	exit 77
}

need() {
	local program
	for program in "$@"; do
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

# expect PATTERN COMMAND...
expect() {
	local output
	output=$("${@:2}")
	grep -qE -- "$1" <<<"$output" && return
	printf 'no line matches %s in the output of %s:\n%s\n' "$1" "${*:2}" "$output" >&2
	return 1
}

# Leaves perf.data, in which `work` is called 10 times.
record_and_report() {
	local hindtrace=$1 recorder
	[[ $(uname -m) == x86_64 ]] || skip "recording without the hardware needs an x86-64 machine"
	need cc qemu-x86_64
	cc -g -O1 -pthread -o subject "$source_folder/tests/programs/api_subject.c"
	for recorder in --translate --emulate; do
		"$hindtrace" record "$recorder" -- ./subject
		expect '(^|,)10,(.*,)?work(,|$)|(^|,)work,(.*,)?10(,|$)' "$hindtrace" report --csv
	done
}

# The folder holds the three examples.
run_examples() {
	expect '[0-9]' "$1/slowest_calls" perf.data work
	expect work "$1/edge_counts" perf.data
	expect usage sh -c "! '$1/spe_loads' 2>&1"
}

# Prints the URL of a repository with the checkout's last commit.
local_repository() {
	git clone --quiet --bare "$source_folder" "$work/hindtrace.git"
	echo "file://$work/hindtrace.git"
}

need_repository() {
	need git
	git -C "$source_folder" cat-file -e HEAD:cmake/install.cmake ||
		skip "the sources are not in a git repository"
}

install_and_move() {
	cmake --install "$build_folder" --prefix "$work/first" >/dev/null
	mv first moved
}
