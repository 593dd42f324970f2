#include "textflag.h"

// See inherited_linux.go.
TEXT ptirec_entry(SB), NOSPLIT|NOFRAME, $0
	MOVQ $64, DI

action:
	MOVQ $13, AX // rt_sigaction(DI, nil, &entryActions[DI], 8)
	XORQ SI, SI
	LEAQ ·entryActions(SB), DX
	MOVQ DI, CX
	SHLQ $5, CX
	ADDQ CX, DX
	MOVQ $8, R10
	SYSCALL
	DECQ DI
	JNZ  action

	MOVQ $14, AX // rt_sigprocmask(0, nil, &entryMask, 8)
	LEAQ ·entryMask(SB), DX
	SYSCALL

	MOVQ $7, AX // poll(&entryStreams, 3, 0)
	LEAQ ·entryStreams(SB), DI
	MOVQ $3, SI
	XORQ DX, DX
	SYSCALL

	MOVB $1, ·entered(SB)
	JMP  _rt0_amd64_linux(SB)
