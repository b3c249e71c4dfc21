#!/bin/sh
# Usage: write_manuals.sh FOLDER [EMULATOR]... HINDTRACE
set -eu
folder=$1
shift

rm -rf "$folder"
mkdir -p "$folder/man1"
"$@" help --bash >"$folder/hindtrace"
"$@" help --zsh >"$folder/_hindtrace"
"$@" help --man >"$folder/overview"
sed -n 's/^\.BR hindtrace\\-\([a-z-]*\) .*/\1/p' "$folder/overview" | while read -r command; do
	"$@" help --man "$command" >"$folder/man1/hindtrace-$command.1"
done
# The build takes this file as proof that all are there.
mv "$folder/overview" "$folder/man1/hindtrace.1"
