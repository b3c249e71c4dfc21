# shellcheck shell=bash
# The checks of ./dev lint. Each is a function check_NAME.

all_checks=(format layers shell python javascript warnings tidy)

# for_files PATTERN COMMAND...
for_files() {
	find . -path './build*' -prune -o -path './.*' -prune -o -name "$1" -print0 |
		xargs -0 --no-run-if-empty "${@:2}"
}

check_format() {
	for_files '*.[ch]' clang-format --dry-run --Werror
}

check_layers() {
	find src -name '*.[ch]' -exec awk -f scripts/layers.awk {} +
}

check_shell() {
	for_files '*.sh' shellcheck dev .ci/run
}

check_python() {
	for_files '*.py' flake8 --max-line-length 100 &&
		for_files '*.py' mypy --strict --no-error-summary --cache-dir build/mypy
}

# A Node.js that is not Debian's own does not know where Debian keeps eslint's modules.
check_javascript() {
	tsc --project src/export/html/page &&
		tsc --project tests/tools/perfetto &&
		tsc --project bench/workloads &&
		NODE_PATH=${NODE_PATH:+$NODE_PATH:}/usr/share/nodejs for_files '*.js' eslint --format unix
}

# In the usual folder, so that little is left to build after ./dev test --strict.
configure_for_lint() {
	configure build -DHINDTRACE_TESTS=ON -DHINDTRACE_WERROR=ON
}

check_warnings() {
	configure_for_lint && build build
}

# Every C file that CMake compiles, with the headers that it includes.
check_tidy() {
	configure_for_lint &&
		sed -n 's/^ *"file": "\(.*\.c\)",\{0,1\}$/\1/p' build/compile_commands.json | sort -u |
		xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy --quiet -p build 2>&1 |
		sed '/^[0-9]* warnings\{0,1\} generated\.$/d'
}

# Goes on after a failure, so that one run shows everything.
run_checks() {
	local check failed=()
	(($#)) || set -- "${all_checks[@]}"
	for check in "$@"; do
		if ! declare -F "check_$check" >/dev/null; then
			echo "dev: there is no check called $check; choose from: ${all_checks[*]}" >&2
			return 2
		fi
		echo "== Lint: $check"
		"check_$check" || failed+=("$check")
	done
	if ((${#failed[@]})); then
		echo "dev: lint failed: ${failed[*]}" >&2
		return 1
	fi
}
