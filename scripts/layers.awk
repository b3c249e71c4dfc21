# Checks that each src/FOLDER/FILE it is given includes only from its own folder and earlier ones.

BEGIN {
	count = split("base archive perfdata image system pt spe lbr stream stacks report export record api cli",
		      layers)
	for (i = 1; i <= count; i++)
		rank[layers[i]] = i
}

function complain(problem) {
	print FILENAME ":" FNR ": " problem
	failed = 1
}

FNR == 1 {
	split(FILENAME, path, "/")
	folder = path[2]
	if (!rank[folder])
		complain(folder " is not among the folders in scripts/layers.awk")
}

/^# *include *".*\/.*"/ {
	split($0, parts, "[\"/]")
	if (!rank[parts[2]] || rank[parts[2]] > rank[folder])
		complain(folder " may not include from " parts[2])
}

END { exit failed }
