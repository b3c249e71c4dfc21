# Usage: awk -v strict=0|1 -f skips.awk ALLOWED LOG
# Lists the skipped cases in a log of ctest's by their reasons. If strict, it fails for a reason that
# is not a line of ALLOWED.

FILENAME == ARGV[1] {
	if ($0 !~ /^(#|$)/)
		allowed[$0] = 1
	next
}

/^[0-9]+\/[0-9]+ Test: / { program = $3; name = "" }
/^\[ RUN +\] / { name = $NF }

sub(/^skipped: /, "") {
	if (!($0 in count))
		reasons[++reason_count] = $0
	count[$0]++
	total++
	if (!seen[$0, program]++)
		programs[$0] = programs[$0] " " program
	if (strict && !($0 in allowed))
		refused = refused "  " program " " name ": " $0 "\n"
}

END {
	print total + 0, "skipped cases"
	for (i = 1; i <= reason_count; i++)
		printf "%5d  %s:%s\n", count[reasons[i]], reasons[i], programs[reasons[i]]
	if (refused) {
		printf "dev: these may not be skipped; see %s\n%s", ARGV[1], refused
		exit 1
	}
}
