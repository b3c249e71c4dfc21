/* Bits of the config of an intel_pt event. They are those of IA32_RTIT_CTL, but for the first. */
#ifndef PT_CONFIG_H
#define PT_CONFIG_H

enum {
	CONFIG_PT = 1 << 0, /* branches are traced unless this says to obey CONFIG_BRANCH */
	CONFIG_CYC = 1 << 1,
	CONFIG_POWER_EVENTS = 1 << 4,
	CONFIG_MTC = 1 << 9,
	CONFIG_TSC = 1 << 10,
	CONFIG_NO_RETURN_COMPRESSION = 1 << 11,
	CONFIG_PTWRITE = 1 << 12,
	CONFIG_BRANCH = 1 << 13,
};

enum {
	CONFIG_MTC_PERIOD_SHIFT = 14,
	CONFIG_PSB_PERIOD_SHIFT = 24,
	CONFIG_EVENT_TRACE_SHIFT = 31,
	CONFIG_NO_TNT_SHIFT = 55,
};

#endif
