#!/bin/bash
# Every command and option that --help shows is in the installed manual pages and completions.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

need man zsh
install_and_move
export MANPATH=$work/moved/share/man MANWIDTH=200
hindtrace=moved/bin/hindtrace

bash_offers() {
	# shellcheck source=/dev/null
	source moved/share/bash-completion/completions/hindtrace
	COMP_WORDS=(hindtrace "$@")
	COMP_CWORD=$#
	_hindtrace
	printf '%s\n' "${COMPREPLY[@]}"
}

# Types the words and a tab into an interactive zsh, and prints the line that results.
zsh_completes() {
	timeout 300 zsh -f -s "$*" <<-'END'
		zmodload zsh/zpty
		zpty shell zsh -f -i
		zpty -w shell 'fpath=(~/moved/share/zsh/site-functions $fpath); autoload compinit; compinit -u'
		zpty -w shell 'hindtrace() { print "<$*>" "is"" typed" }'
		zpty -w shell "hindtrace $1"$'\t'
		zpty -r shell output '*is typed*'
		print -r -- $output
	END
}

mapfile -t commands < <($hindtrace help | sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\) .*/\1/p')
((${#commands[@]} >= 8))
for command in "${commands[@]}"; do
	expect "hindtrace-$command" man hindtrace
	expect "^$command$" bash_offers ''
	man --warnings "hindtrace-$command" >page 2>warnings
	diff /dev/null warnings
	bash_offers "$command" -- >offers
	$hindtrace help "$command" | sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]*\).*/\2/p' >options
	test -s options
	while read -r option; do
		grep -qF -- "$option" page
		grep -qxF -- "$option" offers
		grep -qF -- "'*$option" moved/share/zsh/site-functions/_hindtrace
	done <options
	expect "<$command --help>" zsh_completes "$command --hel"
done
expect '^spe$' bash_offers info --raw-format s
expect '<archive>' zsh_completes arch
expect '<info --raw-format spe>' zsh_completes info --raw-format s
