#!/bin/bash
# Measures stacks estimated from LBR against exact ones, for the table in docs/tracepoints.md.
set -euo pipefail

workloads=$(realpath "$(dirname "$0")/workloads")
build=$(realpath "$workloads/../../build")
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"

record() {
	local name=$1
	shift
	"$build/hindtrace" record -q --emulate -e raw_syscalls:sys_enter -o "$name" -- "$@" >/dev/null
}

cat /usr/include/*.h >text
record gzip gzip -c text
record tar tar -cf headers.tar -C /usr/include linux
record python /usr/bin/python3 -S -c 'import argparse, decimal, json, logging, unittest'
record sqlite sqlite3 database ".read $workloads/query.sql"
record cc1 "$(gcc -print-prog-name=cc1)" -quiet -O2 "$workloads/compile.c" -o /dev/null

for age in 1ms 10ms; do
	echo "Within $age:"
	"$build/bench/estimate_accuracy" "$age" gzip tar python sqlite cc1
done
