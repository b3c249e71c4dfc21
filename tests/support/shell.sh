# shellcheck shell=bash
# Runs one command line for run() and run_ok(). Whatever went wrong out of their sight leaves a file
# in the folder .failures.
# Usage: bash --posix shell.sh SCRATCH PROGRAMS LINE

cd "$1" || exit
exec </dev/null >.stdout 2>.stderr
export HOME=$PWD PATH=$2:$PATH LC_ALL=C HINDTRACE_TEST_FAILURES=$PWD/.failures
unset DEBUGINFOD_URLS PERF_BUILDID_DIR

# Beside ASan, gcc's UBSan ignores log_path. So it aborts, and ASan reports that.
reporting="exitcode=99:log_path='$HINDTRACE_TEST_FAILURES/sanitizer'"
export ASAN_OPTIONS=$reporting:handle_abort=1:handle_sigill=1 TSAN_OPTIONS=$reporting \
	UBSAN_OPTIONS=$reporting:abort_on_error=1:print_stacktrace=1

# A reader that leaves early kills its writer, or not, as their race goes. These read to the end. A
# test that wants the pipe closed says `command head`.
read_to_end() {
	local status=0
	command "$@" || status=$?
	[[ ! -p /dev/stdin ]] || cat >/dev/null
	return "$status"
}
head() { read_to_end head "$@" || return; }
grep() { read_to_end grep "$@" || return; }

# The files are empty, because `ulimit -f 0` allows no others.
note_statuses() {
	local status
	for status in "$@"; do
		((status == 0)) || : >"$HINDTRACE_TEST_FAILURES/status.$status"
	done
}

# The line goes on after a failure, so that it still stops the servers that it has started.
set -o pipefail -o errtrace
trap 'note_statuses "${PIPESTATUS[@]}"' ERR
eval "$3"
