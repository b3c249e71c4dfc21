/* The runtime, as the bytes that the recorder copies into a program. */
	.section .rodata
	.balign 16
	.globl runtime_image, runtime_image_end
	.hidden runtime_image, runtime_image_end
runtime_image:
	.incbin RUNTIME_IMAGE
runtime_image_end:

	.section .note.GNU-stack, "", @progbits
