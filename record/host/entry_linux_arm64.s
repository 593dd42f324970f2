#include "go_asm.h"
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

	MOVD $163, R8 // getrlimit(RLIMIT_AS, &entryLimit)
	MOVD $9, R0
	MOVD $·entryLimit(SB), R1
	SVC
	CBNZ R0, start
	MOVD ·entryLimit(SB), R0
	CMN  $1, R0 // RLIM_INFINITY
	BEQ  start
	MOVD $const_leastAddressSpace, R1
	CMP  R1, R0
	BLO  refuse

	MOVD $const_mallocArenaMax, R0
	MOVD $1, R1
	CALL libc_mallopt(SB)

	MOVD 0(RSP), R0 // argc
	CMP  $1, R0
	BEQ  start
	MOVD $·entryThreadAttr(SB), R0
	CALL libc_pthread_attr_init(SB)
	MOVD $·entryThreadAttr(SB), R0
	MOVD $const_threadStackSize, R1
	CALL libc_pthread_attr_setstacksize(SB)
	MOVD $·entryThreadAttr(SB), R0
	CALL libc_pthread_setattr_default_np(SB)

start:
	MOVD $1, R0
	MOVB R0, ·entered(SB)
	JMP  _rt0_arm64_linux(SB)

refuse:
	MOVD $64, R8 // write(2, tooLittleRoom)
	MOVD $2, R0
	MOVD ·tooLittleRoom+0(SB), R1
	MOVD ·tooLittleRoom+8(SB), R2
	SVC

	MOVD $94, R8 // exit_group(125)
	MOVD $125, R0
	SVC
