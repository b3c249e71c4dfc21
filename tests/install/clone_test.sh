#!/bin/bash
# A fresh clone builds, records and reports.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

need_repository
git clone --quiet "$(local_repository)" clone
# Without optimization it builds several times faster.
CMAKE_BUILD_TYPE=None clone/dev build >/dev/null
record_and_report clone/build/hindtrace
