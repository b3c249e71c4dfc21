#include "cli/perf_only.h"

#include <stdio.h>

static const struct {
	const char *names, *instead;
} commands[] = {
	{ "stat",
	  "for exact counts of instructions and branches, use 'hindtrace record' and then 'hindtrace info'; for counters, 'perf stat'" },
	{ "top",
	  "use 'hindtrace record -a -g sleep 5' and then 'hindtrace report', or 'perf top'" },
	{ "trace",
	  "use \"hindtrace record -e 'syscalls:*'\" and then 'hindtrace script', or 'perf trace'" },
	{ "mem,c2c", "use 'hindtrace record -d -W -e EVENT' and then 'hindtrace report --mem'" },
	{ "sched,timechart,lock",
	  "for where threads were blocked and who woke them, use 'hindtrace report --waits'; for a timeline, 'hindtrace view' or 'hindtrace export -o trace.pftrace'" },
	{ "data", "to convert a recording, use 'hindtrace script --json' or 'hindtrace export'" },
	{ "buildid-cache",
	  "record fills the cache itself; for other files, give --symfs DIR, or use 'perf buildid-cache'" },
	{ "list", "use 'perf list'; 'hindtrace record --dry-run -e EVENT' checks an event" },
	{ "probe", "use 'perf probe', and then 'hindtrace record -e probe:NAME'" },
	{ "ftrace",
	  "for a tree of calls, use 'hindtrace record' and then 'hindtrace script --call-trace'" },
	{ "kmem,kwork",
	  "record the tracepoints with 'hindtrace record -e', and read them with 'hindtrace script'" },
	{ "config", "there are no settings but options, which 'hindtrace help COMMAND' lists" },
	{ "bench,check,daemon,iostat,kallsyms,kvm,test", "run it with perf" },
};

static const struct {
	const char *command; /* NULL for any */
	const char *names;   /* a single character is a letter */
	const char *instead;
} options[] = {
	{ NULL,
	  "guestmount,guest-code,guestvmlinux,guestkallsyms,guestmodules,guest-data,vm-time-correlation",
	  "guests are not decoded; use perf for them" },
	{ NULL, "addr2line,objdump,unwind-style",
	  "DWARF and machine code are read without other programs; leave it out" },
	{ NULL, "demangle-kernel",
	  "kernel symbols are shown as they are; pipe the output through c++filt" },
	{ NULL, "ignore-vmlinux",
	  "give --kallsyms FILE, whose symbols come before those of a vmlinux" },

	{ "script", "g,gen-script,l,list",
	  "use perf for that, and then run the script with 'hindtrace script -s FILE.py'" },
	{ "script", "I,show-info",
	  "use --header, or 'perf script --header-only -I' for the topology" },
	{ "script", "L,Latency", "use -F +misc,+cpu, or 'perf script -L'" },
	{ "script", "d,debug-mode,dump-unsorted-raw-trace",
	  "use 'hindtrace dump', which lists the records as they are stored" },
	{ "script", "addr-range",
	  "use --symbols FUNCTION, and -F +symoff to see where in it each sample is" },
	{ "script", "list-dlfilters",
	  "give --dlfilter the path of a filter; perf's are in /usr/lib/perf-core/dlfilters" },
	{ "script", "per-event-dump", "use -F +event, and split the output by that field" },
	{ "script", "show-kernel-path",
	  "'hindtrace buildid-list' names the kernel; choose its file with --vmlinux" },
	{ "script", "stop-bt", "use --max-stack N" },
	{ "script", "switch-on,switch-off,show-on-off-events",
	  "find the times of those events, and give them to --time" },
	{ "script", "merge-callchains,no-merge-callchains",
	  "deferred call chains are always merged; 'hindtrace dump' shows them apart" },

	{ "record", "D,delay", "start the program yourself, and attach later with -p PID" },
	{ "record", "G,cgroup,all-cgroups,u,uid",
	  "name the processes with -p PID,PID, or use 'perf record'" },
	{ "record", "all-user", "give each event the modifier :u, as in -e cycles:u" },
	{ "record", "all-kernel", "give each event the modifier :k, as in -e cycles:k" },
	{ "record", "user-callchains,kernel-callchains",
	  "use -g, with the modifier :u or :k on the event" },
	{ "record",
	  "P,period,R,raw-samples,sample-identifier,buildid-mmap,timestamp-boundary,no-bpf-event,synth,tail-synthesize,num-thread-synthesize,proc-map-timeout,strict-freq,no-timestamp",
	  "the recorder settles that itself; leave it out" },
	{ "record",
	  "I,intr-regs,user-regs,phys-data,data-page-size,code-page-size,sample-mem-info,data-mmap,transaction,namespaces,running-time,s,stat,n,no-samples,exclude-perf,setup-filter",
	  "record that with 'perf record'; every command reads its files" },
	{ "record",
	  "overwrite,switch-output,switch-output-event,switch-max-files,timestamp-filename,max-size,control",
	  "for the last part of a trace use -S, --trigger FUNCTION or SIGUSR2; for samples, 'perf record'" },
	{ "record", "threads,aio,affinity,mmap-flush,no-buffering,r,realtime",
	  "if records are lost, raise the buffers with -m" },
	{ "record", "off-cpu,off-cpu-thresh,latency",
	  "use --switch-events, or -e sched:sched_switch -g" },
	{ "record", "group", "put the events in braces, as in -e '{cycles,instructions}'" },
	{ "record", "clang-path,clang-opt", "use 'perf record' for BPF programs" },
	{ "record", "vmlinux,debuginfod",
	  "give --vmlinux, or set DEBUGINFOD_URLS, when you read the recording" },

	{ "inject", "b,build-ids,B,mmap2-buildids,buildid-all,mmap2-buildid-all,known-build-ids",
	  "to keep a recording with its files, use 'hindtrace archive'; to add build ids, 'perf inject'" },
	{ "inject", "s,sched-stat", "use 'perf inject -s'; every command reads its files" },
	{ "inject", "aslr", "use 'perf inject'; every command reads its files" },

	{ "buildid-list", "H,with-hits",
	  "use 'hindtrace script -F ip,dso' for the files that have samples, or leave it out" },
	{ "buildid-list", "k,kernel,m,kernel-maps",
	  "for the running kernel, use 'perf buildid-list'; a recording's kernel is listed without it" },
	{ "buildid-list", "v,verbose", "leave it out" },

	{ "archive", "all", "the recording is always packed too; leave it out" },
	{ "archive", "unpack", "there is no need: give the archive to any command as -i" },
	{ "archive", "exclude-buildids",
	  "every file that the recording needs is packed; to leave some out, use 'perf archive'" },

	{ "report", "tui,gtk", "for a page to browse, use 'hindtrace view'" },
	{ "report", "F,fields",
	  "give the keys to --sort; for chosen columns, cut them from --csv" },
	{ "report", "t,field-separator,w,column-widths,pretty", "use --csv or --json" },
	{ "report", "p,parent,x,exclude-other,ignore-callees",
	  "for all that runs under a function, use -g -S FUNCTION; for its callers, -g callee" },
	{ "report", "T,threads", "use --sort tid" },
	{ "report", "U,hide-unresolved", "name the files that have symbols with --dsos" },
	{ "report", "symbol-filter",
	  "give whole names to --symbols, or pipe the table through grep" },
	{ "report", "I,show-info",
	  "use --header-only, or 'perf report --header-only -I' for the topology" },
	{ "report", "tasks", "use 'hindtrace info', or 'hindtrace script --show-task-events'" },
	{ "report", "mmaps", "use 'hindtrace script --show-mmap-events'" },
	{ "report", "branch-history",
	  "use --branches, or 'hindtrace script -F ip,sym,brstacksym' for each sample's" },
	{ "report", "total-cycles", "use --branches --sort cycles" },
	{ "report",
	  "M,disassembler-style,asm-raw,source,no-source,percent-type,prefix,prefix-strip",
	  "for source and instructions, use 'hindtrace annotate FUNCTION'" },
	{ "report", "m,modules", "the symbols of modules are always read; leave it out" },
	{ "report", "full-source-path", "use --csv, whose column file has the whole path" },
	{ "report", "group,group-sort-idx,show-ref-call-graph",
	  "each event has a table of its own; choose one with -e NAME" },
	{ "report", "percentage",
	  "shares are of all that passes the filters, whatever --symbols and --dsos choose; leave it out" },
	{ "report", "show-cpu-utilization", "use --sort dso, in which the kernel has a row" },
	{ "report", "socket-filter", "give that socket's CPUs to --cpu" },
	{ "report", "switch-on,switch-off,show-on-off-events",
	  "find the times of those events with 'hindtrace script', and give them to --time" },
	{ "report", "time-quantum,ns", "give --time for each part, as in --time 10%/1" },
	{ "report", "samples,raw-trace", "for single samples, use 'hindtrace script'" },
	{ "report", "disable-order",
	  "use 'hindtrace dump', which lists the records as they are stored" },
	{ "report", "stdio-color", "tables have no colours; leave it out" },
	{ "report", "latency,parallelism", "for where threads were held up, use --waits" },
	{ "report", "no-skip-empty", "use 'hindtrace evlist', which lists every event" },

	{ "annotate", "tui,gtk", "for a page to browse, use 'hindtrace view'" },
	{ "annotate", "D,dump-raw-trace", "use 'hindtrace dump'" },
	{ "annotate", "M,disassembler-style",
	  "instructions are shown in AT&T's syntax; use 'perf annotate' for another" },
	{ "annotate", "m,modules,skip-missing,skip-empty,show-total-period,percent-type",
	  "that is settled by the recording; leave it out, or use --json for every figure" },
	{ "annotate", "group", "choose one event at a time with -e NAME" },
	{ "annotate", "data-type,type-stat,insn-stat,code-with-type",
	  "for the data that was accessed, use 'hindtrace report --mem'; for its types, 'perf annotate'" },

	{ "diff", "compute,F,formula,p,period,order,percentage,b,baseline-only",
	  "both figures and their change are always shown; rank by another with --sort MEASURE" },
	{ "diff", "t,field-separator", "use --csv" },
	{ "diff", "D,dump-raw-trace", "use 'hindtrace dump'" },
	{ "diff", "m,modules,q,quiet,v,verbose", "leave it out" },
	{ "diff", "cycles-hist,stream",
	  "to compare the flow of two traces, use --first or --lines" },
};

bool explain_perf_command(const char *name, struct hind_error *err)
{
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (is_listed(commands[i].names, name)) {
			error_set(err, HIND_ERR_ARGUMENT, HIND_NO_OFFSET,
				  "perf's command '%s' is not supported: %s", name,
				  commands[i].instead);
			return true;
		}
	}
	return false;
}

void explain_perf_option(const char *command, const struct command_line *line,
			 struct hind_error *err)
{
	char name[64] = { line->unknown_letter };

	if (line->unknown_name && strcspn(line->unknown_name, "=") > 1)
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(line->unknown_name, "="),
			 line->unknown_name);
	for (size_t i = 0; i < COUNT_OF(options); i++)
		if ((!options[i].command || !strcmp(options[i].command, command)) &&
		    is_listed(options[i].names, name))
			error_set(err, HIND_ERR_ARGUMENT, HIND_NO_OFFSET,
				  "perf's option %s%s is not supported: %s", name[1] ? "--" : "-",
				  name, options[i].instead);
}
