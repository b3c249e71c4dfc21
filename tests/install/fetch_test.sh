#!/bin/bash
# A project that takes the library by FetchContent builds an example.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

need_repository
record_and_report "$build_folder/hindtrace"
cp -r "$source_folder/tests/install/fetch" project
cmake -S project -B built -DURL="$(local_repository)" \
	-DCOMMIT="$(git -C "$source_folder" rev-parse HEAD)" >/dev/null
cmake --build built --target edge_counts >/dev/null
expect work built/edge_counts perf.data
