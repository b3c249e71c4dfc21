# shellcheck shell=bash
# The steps of ./dev fuzz.

list_fuzz_targets() {
	sed -n 's/^\tX(\([a-z_]*\)).*/\1/p' tests/fuzz/target.h
}

# fuzz_slice NAME FOLDER SECONDS
# Fuzzes for that long by the clock, and prints the whole seconds of CPU time that it got.
fuzz_slice() {
	local TIMEFORMAT='%0U + %0S' used
	# The entropic schedule would spend a third of the time on searching its own lists.
	used=$({ time FUZZ_TARGET=$1 FUZZ_CORPUS=$2/corpus UBSAN_OPTIONS=print_stacktrace=1 \
		nice -n 19 build-fuzz/tests/fuzz/fuzzer -max_total_time="$3" -entropic=0 \
		-rss_limit_mb=2048 -artifact_prefix="$2/" "$2/corpus" >>"$2/log" 2>&1; } 2>&1) || return
	echo $((used))
}

# fuzz_target NAME SECONDS
# On a busy machine it takes several slices to get that much CPU time.
fuzz_target() {
	local folder=$PWD/build-fuzz/findings/$1 shortest_slice=10 total=0 left used runs
	mkdir -p "$folder/corpus"
	: >"$folder/log"
	while left=$(($2 - total)) && ((left > 0)); do
		((left > shortest_slice)) || left=$shortest_slice
		if ! used=$(fuzz_slice "$1" "$folder" "$left"); then
			tail -n 60 "$folder/log"
			echo "dev: $1 failed; its log and the input are in $folder" >&2
			return 1
		fi
		total=$((total + (used ? used : 1)))
	done
	runs=$(awk '$1 == "Done" { runs += $2 } END { print runs }' "$folder/log")
	echo "$1: $runs runs in $total s of CPU time"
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
