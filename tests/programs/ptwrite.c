/* Writes two values to its trace in perf's way for processors that have no PTWRITE: a jump over a
 * mark, and then a conditional branch for each bit. */
static void write_value(unsigned long value)
{
	__asm__ volatile("jmp 1f; ud2; .ascii \"perf,ptwrite  \"; 1:\n"
			 ".rept 64; shl %0; jc 2f; nop; 2:; .endr"
			 : "+r"(value));
}

int main(void)
{
	write_value(42);
	write_value(0xfedcba9876543210);
	return 0;
}
