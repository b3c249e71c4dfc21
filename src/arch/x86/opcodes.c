#include "arch/x86/opcodes.h"

/* Short names, so that the tables keep the shape of the opcode maps in Intel's manual. */
enum {
	N = 0, /* nothing follows */
	I1 = 1,
	I3 = 3,
	IW = FORM_WORD | 4,
	M = FORM_MODRM,
	M1 = M | I1,
	MW = M | IW,
	O = FORM_NOT_64,
	O1 = O | I1,
	OM1 = O | M1,
	P = FORM_PREFIX,
	S = FORM_IRREGULAR,
	X = FORM_INVALID,

	JC = FORM_CLASS(INSN_CONDITIONAL) | 1,
	JCW = FORM_CLASS(INSN_CONDITIONAL) | 4,
	JB = FORM_CLASS(INSN_JUMP) | 1,
	JW = FORM_CLASS(INSN_JUMP) | 4,
	CL = FORM_CLASS(INSN_CALL) | 4,
	R = FORM_CLASS(INSN_RETURN),
	R2 = R | 2,
	FJ = FORM_CLASS(INSN_FAR_JUMP) | O | FORM_WORD | 6,
	FC = FORM_CLASS(INSN_FAR_CALL) | O | FORM_WORD | 6,
	FR = FORM_CLASS(INSN_FAR_RETURN),
	FR2 = FR | 2,
	INT = FORM_CLASS(INSN_INTERRUPT),
	IN1 = INT | I1,
	OIN = INT | O,
	IRT = FORM_CLASS(INSN_INTERRUPT_RETURN),
	SC = FORM_CLASS(INSN_SYSCALL),
	SR = FORM_CLASS(INSN_SYSRET),
};

/* clang-format off */
const opcode_form x86_forms[2 * 256] = {
	/* 00 */ M,   M,   M,   M,   I1,  IW,  O,   O,   M,   M,   M,   M,   I1,  IW,  O,   S,
	/* 10 */ M,   M,   M,   M,   I1,  IW,  O,   O,   M,   M,   M,   M,   I1,  IW,  O,   O,
	/* 20 */ M,   M,   M,   M,   I1,  IW,  P,   O,   M,   M,   M,   M,   I1,  IW,  P,   O,
	/* 30 */ M,   M,   M,   M,   I1,  IW,  P,   O,   M,   M,   M,   M,   I1,  IW,  P,   O,
	/* 40 */ O,   O,   O,   O,   O,   O,   O,   O,   O,   O,   O,   O,   O,   O,   O,   O,
	/* 50 */ N,   N,   N,   N,   N,   N,   N,   N,   N,   N,   N,   N,   N,   N,   N,   N,
	/* 60 */ O,   O,   S,   M,   P,   P,   P,   P,   IW,  MW,  I1,  M1,  N,   N,   N,   N,
	/* 70 */ JC,  JC,  JC,  JC,  JC,  JC,  JC,  JC,  JC,  JC,  JC,  JC,  JC,  JC,  JC,  JC,
	/* 80 */ M1,  MW,  OM1, M1,  M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   S,
	/* 90 */ N,   N,   N,   N,   N,   N,   N,   N,   N,   N,   FC,  N,   N,   N,   N,   N,
	/* A0 */ S,   S,   S,   S,   N,   N,   N,   N,   I1,  IW,  N,   N,   N,   N,   N,   N,
	/* B0 */ I1,  I1,  I1,  I1,  I1,  I1,  I1,  I1,  S,   S,   S,   S,   S,   S,   S,   S,
	/* C0 */ M1,  M1,  R2,  R,   S,   S,   M1,  MW,  I3,  N,   FR2, FR,  INT, IN1, OIN, IRT,
	/* D0 */ M,   M,   M,   M,   O1,  S,   O,   N,   M,   M,   M,   M,   M,   M,   M,   M,
	/* E0 */ JC,  JC,  JC,  JC,  I1,  I1,  I1,  I1,  CL,  JW,  FJ,  JB,  N,   N,   N,   N,
	/* F0 */ P,   INT, P,   P,   N,   N,   S,   S,   N,   N,   N,   N,   N,   N,   M,   S,

	/* After 0F. A ModRM byte that can only name registers counts as an immediate. */
	/* 00 */ M,   S,   M,   M,   X,   SC,  N,   SR,  N,   N,   X,   N,   X,   M,   N,   M1,
	/* 10 */ M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,
	/* 20 */ I1,  I1,  I1,  I1,  X,   X,   X,   X,   M,   M,   M,   M,   M,   M,   M,   M,
	/* 30 */ N,   N,   N,   N,   SC,  SR,  X,   N,   S,   X,   S,   X,   X,   X,   X,   X,
	/* 40 */ M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,
	/* 50 */ M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,
	/* 60 */ M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,
	/* 70 */ M1,  M1,  M1,  M1,  M,   M,   M,   N,   S,   M,   X,   X,   M,   M,   M,   M,
	/* 80 */ JCW, JCW, JCW, JCW, JCW, JCW, JCW, JCW, JCW, JCW, JCW, JCW, JCW, JCW, JCW, JCW,
	/* 90 */ M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,
	/* A0 */ N,   N,   N,   M,   M1,  M,   I1,  I1,  N,   N,   N,   M,   M1,  M,   M,   M,
	/* B0 */ M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M1,  M,   M,   M,   M,   M,
	/* C0 */ M,   M,   M1,  M,   M1,  M1,  M1,  M,   N,   N,   N,   N,   N,   N,   N,   N,
	/* D0 */ M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,
	/* E0 */ M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,
	/* F0 */ M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,   M,
};
/* clang-format on */

#define EACH_REG(...)                                                                              \
	__VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, \
		__VA_ARGS__

const uint8_t x86_modrm_lengths[256] = {
	EACH_REG(1, 1, 1, 1, 2, 5, 1, 1),
	EACH_REG(2, 2, 2, 2, 3, 2, 2, 2),
	EACH_REG(5, 5, 5, 5, 6, 5, 5, 5),
	EACH_REG(1, 1, 1, 1, 1, 1, 1, 1),
};
