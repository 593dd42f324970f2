#include "textflag.h"

GLOBL noTime<>(SB), NOPTR, $16

// See inherited_linux.go.
TEXT ptirec_entry(SB), NOSPLIT|NOFRAME, $0
	MOVD $64, R9

action:
	MOVD $134, R8 // rt_sigaction(R9, nil, &entryActions[R9], 8)
	MOVD R9, R0
	MOVD ZR, R1
	MOVD $·entryActions(SB), R2
	ADD  R9<<5, R2
	MOVD $8, R3
	SVC
	SUB  $1, R9
	CBNZ R9, action

	MOVD $135, R8 // rt_sigprocmask(0, nil, &entryMask, 8)
	MOVD ZR, R0
	MOVD $·entryMask(SB), R2
	SVC

	MOVD $73, R8 // ppoll(&entryStreams, 3, &noTime, nil)
	MOVD $·entryStreams(SB), R0
	MOVD $3, R1
	MOVD $noTime<>(SB), R2
	MOVD ZR, R3
	SVC

	MOVD $1, R0
	MOVB R0, ·entered(SB)
	JMP  _rt0_arm64_linux(SB)
