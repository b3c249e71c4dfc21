# Checks the includes and the struct tags of the files of src/ that it is given.

BEGIN {
	# A file includes only from its own layer and earlier ones. Any other subfolder is in the
	# layer of its folder.
	count = split("base archive perfdata image arch system flow pt spe lbr callchain unwind " \
		      "recording decode stacks samples profile report script dump export " \
		      "record record/functions record/plan record/live record/software " \
		      "translate emulate api view cli", layers)
	for (i = 1; i <= count; i++)
		rank[layers[i]] = i

	# All else sees a trace only through flow/, and machine code only through arch/*.h.
	split("arch/x86/ pt/ record/software/ translate/ emulate/ " \
	      "arch/instruction_set.c flow/block.c flow/idioms.c recording/stack_notes.c " \
	      "recording/recording.c recording/streams.c recording/chunks.c decode/decoder.c " \
	      "decode/system_calls.c " \
	      "samples/synth/pt_notes.c samples/synth/pt_pebs.c profile/coverage.c script/code.c " \
	      "profile/diff/code_pairs.c " \
	      "dump/dump.c dump/trace_log.c record/live/probe_points.c record/live/call_timer.c",
	      knows_pt_or_x86)
}

function complain(problem) {
	print FILENAME ":" FNR ": " problem
	failed = 1
}

function layer_of(path, parts) {
	split(path, parts, "/")
	return (parts[1] "/" parts[2]) in rank ? parts[1] "/" parts[2] : parts[1]
}

function may_know_pt_or_x86(path, i) {
	for (i in knows_pt_or_x86)
		if (index(path, knows_pt_or_x86[i]) == 1)
			return 1
	return 0
}

FNR == 1 {
	file = substr(FILENAME, length("src/") + 1)
	layer = layer_of(file)
	if (!(layer in rank))
		complain(layer " is not among the layers in scripts/layers.awk")
}

/^# *include *".*\/.*"/ {
	split($0, quoted, "\"")
	included = layer_of(quoted[2])
	if (!(included in rank) || rank[included] > rank[layer])
		complain(layer " may not include from " included)
	if (quoted[2] ~ /^(pt|arch\/x86)\// && !may_know_pt_or_x86(file))
		complain("only the files named in scripts/layers.awk may include " quoted[2])
}

/run->taken/ && layer != "flow" && layer != "pt" {
	complain("walk a run's branches with what flow/block.h has for that")
}

match($0, /(struct|union|enum) [a-z_0-9]+ \{/) {
	split(substr($0, RSTART, RLENGTH), words, " ")
	if (words[2] in defined_in)
		complain("the tag " words[2] " is also defined in " defined_in[words[2]])
	defined_in[words[2]] = FILENAME
}

END { exit failed }
