#!/bin/bash
# A prefix that was moved after installing records, reports and can be built on.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

need c++ pkg-config python3
install_and_move
prefix=$work/moved
libraries=$(dirname "$(find "$prefix" -name libhindtrace.a)")
if grep -rIlF -e "$work/first" -e "$source_folder" "$prefix"; then
	echo "those files name a folder that will not be there" >&2
	exit 1
fi
record_and_report "$prefix/bin/hindtrace"

export PKG_CONFIG_PATH=$libraries/pkgconfig
read -ra shared < <(pkg-config --cflags --libs hindtrace)
read -ra static < <(pkg-config --cflags --libs --static hindtrace)
mkdir shared static
for example in slowest_calls edge_counts spe_loads; do
	file=$prefix/share/doc/hindtrace/examples/$example.c
	cc -o shared/$example "$file" "${shared[@]}" -Wl,-rpath,"$libraries"
	cc -o static/$example "$file" "${static[@]/#-lhindtrace/-l:libhindtrace.a}"
done
run_examples shared
run_examples static
c++ -fsyntax-only -x c++ "$prefix/include/hindtrace.h"

cp -r "$prefix/share/doc/hindtrace/examples" .
cat >>examples/CMakeLists.txt <<'END'
add_executable(static_edge_counts edge_counts.c)
target_link_libraries(static_edge_counts PRIVATE hindtrace::static)
END
cmake -S examples -B found -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build found >/dev/null
run_examples found
expect work found/static_edge_counts perf.data

PYTHONPATH=$prefix/lib/python3/dist-packages expect "^$(pkg-config --modversion hindtrace)$" \
	python3 -c 'import hindtrace; print(hindtrace.version())'

cat >calls.py <<'END'
import hindtrace, Core
def process_event(event):
    print(hindtrace.version(), event["sample"].get("addr_symbol"))
END
expect '^[0-9.]+ work$' "$prefix/bin/hindtrace" script -s calls.py
