/* The runtime is one piece of code and constants that runs at any address, unrelocated. */
PHDRS { code PT_LOAD FLAGS(5); }
SECTIONS {
	. = 0;
	.text : { KEEP(*(.header)) *(.text*) } :code
	.rodata : { *(.rodata*) }
	.data : { *(.data*) *(.bss*) *(COMMON) *(.got) }
	.rela.dyn : { *(.rela*) }
	/DISCARD/ : { *(.eh_frame*) *(.note*) *(.comment) }
}
ASSERT(SIZEOF(.data) == 0, "the runtime must have no variables and no tables of addresses")
ASSERT(SIZEOF(.rela.dyn) == 0, "the runtime must need no relocation")
