# shellcheck shell=bash
# The steps of ./dev fuzz.

list_fuzz_targets() {
	sed -n 's/^\tX(\([a-z_]*\)).*/\1/p' tests/fuzz/target.h
}

# fuzz_target NAME SECONDS
fuzz_target() {
	local folder=$PWD/build-fuzz/findings/$1 TIMEFORMAT="$1: %0R s, with %0U s of user CPU time"
	local status=0
	mkdir -p "$folder/corpus"
	time FUZZ_TARGET=$1 FUZZ_CORPUS=$folder/corpus UBSAN_OPTIONS=print_stacktrace=1 \
		nice -n 19 build-fuzz/tests/fuzz/fuzzer -max_total_time="$2" -timeout=60 \
		-rss_limit_mb=2048 -artifact_prefix="$folder/" "$folder/corpus" \
		>"$folder/log" 2>&1 || status=$?
	if ((status)); then
		tail -n 60 "$folder/log"
		echo "dev: $1 failed; its log and the input are in $folder" >&2
	else
		tail -n 1 "$folder/log"
	fi
	return "$status"
}

# run_fuzzers [SECONDS [TARGET]...]
run_fuzzers() {
	local seconds=${1:-600} targets=("${@:2}") target status=0
	if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
		echo "dev: give the seconds for each target first, as in: ./dev fuzz 60 pt" >&2
		return 2
	fi
	((${#targets[@]})) || mapfile -t targets < <(list_fuzz_targets)
	configure build-fuzz -DCMAKE_C_COMPILER=clang -DHINDTRACE_TESTS=ON \
		-DHINDTRACE_SANITIZE=fuzzer-no-link,address,undefined
	build build-fuzz fuzzer
	for target in "${targets[@]}"; do
		fuzz_target "$target" "$seconds" || status=1
	done
	return "$status"
}
