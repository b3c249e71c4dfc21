#!/bin/bash
# Prints the share of a command's processor time that no other core could take over, and the
# functions that spend it.
#
# Usage: bench/serial_share.sh report -i FILE
set -euo pipefail

command=("$(dirname "$0")/../build/bench/marked_tasks" "$@" --jobs 1)
samples=$(mktemp)
trap 'rm -f "$samples" "$samples.old"' EXIT

# The first run brings the files into the page cache.
"${command[@]}" >/dev/null
perf record --quiet --no-buildid -e cpu-clock -F 5000 -o "$samples" -- "${command[@]}" >/dev/null
perf script -i "$samples" -F comm,ip,sym | awk '
	$3 ~ /prctl|comm/ { next }
	{ total++ }
	$1 != "parallel" { serial++; spent[$3]++ }
	END {
		printf "%.1f%% of %d samples are serial: at most %.1f times as fast on 32 cores\n",
			100 * serial / total, total, total / (serial + (total - serial) / 32)
		fflush()
		for (name in spent)
			if (spent[name] >= serial / 50)
				printf "%6.1f%%  %s\n", 100 * spent[name] / total, name | "sort -rn"
	}'
