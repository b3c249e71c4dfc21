#!/bin/bash
# The .deb depends on all that it links, and what it holds records and reports.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

need cpack dpkg-deb dpkg-shlibdeps file objdump
cpack --config "$build_folder/CPackConfig.cmake" -B package >/dev/null
package=$(echo package/hindtrace_*.deb)
dpkg-deb --extract "$package" root
record_and_report root/usr/bin/hindtrace
test -s root/usr/share/man/man1/hindtrace-record.1.gz
test -s root/usr/share/zsh/vendor-completions/_hindtrace
expect libmicrohttpd12 dpkg-deb --field "$package" Depends
expect qemu-user dpkg-deb --field "$package" Recommends

objdump -p root/usr/bin/hindtrace | awk '$1 == "NEEDED" { print $2 }' >needed
test -s needed
while read -r library; do
	owner=$(dpkg-query --search "*/$(cc -print-multiarch)/$library" | sed -n '1s/:.*//p')
	expect "(^| )$owner( |,|$)" dpkg-deb --field "$package" Depends
done <needed
