#!/bin/bash
# Writes a sysfs tree whose intel_pt PMU is like a Skylake's, with PTWRITE added. Under SYSFS_PATH,
# `perf record -vv` then prints the config that it would ask for. Only `config` is a reference: perf
# applies its other PT options on an Intel processor alone.
set -euo pipefail
root=${1:?Usage: fake_sysfs.sh FOLDER}
pmu=$root/bus/event_source/devices/intel_pt

mkdir -p "$pmu/format" "$pmu/caps" "$root/devices/system/cpu"
for list in online possible present; do
	cat "/sys/devices/system/cpu/$list" >"$root/devices/system/cpu/$list"
done
for term in pt=0 cyc=1 pwr_evt=4 fup_on_ptw=5 mtc=9 tsc=10 noretcomp=11 ptw=12 branch=13 \
	mtc_period=14-17 cyc_thresh=19-22 psb_period=24-27 event=31 notnt=55; do
	echo "config:${term#*=}" >"$pmu/format/${term%=*}"
done
for file in type=8000 max_nonturbo_ratio=26 tsc_art_ratio=216:2 nr_addr_filters=2 caps/mtc=1 \
	caps/mtc_periods=249 caps/psb_cyc=1 caps/psb_periods=3f caps/cycle_thresholds=3fff \
	caps/topa_multiple_entries=1 caps/num_address_ranges=2 caps/ip_filtering=1 caps/ptwrite=1; do
	echo "${file#*=}" >"$pmu/${file%=*}"
done
