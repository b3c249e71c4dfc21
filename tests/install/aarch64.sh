#!/bin/bash
# The command in the second build folder, which is for aarch64, decodes as this machine's does.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

need qemu-aarch64
foreign=(qemu-aarch64 -L "$2/sysroot" "$2/hindtrace")
record_and_report "$build_folder/hindtrace"
"$build_folder/hindtrace" archive -o packed.tar.zst

for arguments in info 'report --csv' 'script --itrace=b --ns -F+srcline'; do
	read -ra words <<<"$arguments"
	"$build_folder/hindtrace" "${words[@]}" >expected
	test -s expected
	"${foreign[@]}" "${words[@]}" | cmp - expected
	"${foreign[@]}" "${words[@]}" -i packed.tar.zst | cmp - expected
done
