#include "go_asm.h"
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

	MOVQ $97, AX // getrlimit(RLIMIT_AS, &entryLimit)
	MOVQ $9, DI
	LEAQ ·entryLimit(SB), SI
	SYSCALL
	TESTQ AX, AX
	JNZ  start
	MOVQ ·entryLimit(SB), AX
	CMPQ AX, $-1 // RLIM_INFINITY
	JEQ  start
	CMPQ AX, $const_leastAddressSpace
	JCS  refuse

	MOVQ $const_mallocArenaMax, DI
	MOVQ $1, SI
	CALL libc_mallopt(SB)

	CMPQ 0(SP), $1 // argc
	JEQ  start
	LEAQ ·entryThreadAttr(SB), DI
	CALL libc_pthread_attr_init(SB)
	LEAQ ·entryThreadAttr(SB), DI
	MOVQ $const_threadStackSize, SI
	CALL libc_pthread_attr_setstacksize(SB)
	LEAQ ·entryThreadAttr(SB), DI
	CALL libc_pthread_setattr_default_np(SB)

start:
	MOVB $1, ·entered(SB)
	JMP  _rt0_amd64_linux(SB)

refuse:
	MOVQ $1, AX // write(2, tooLittleRoom)
	MOVQ $2, DI
	MOVQ ·tooLittleRoom+0(SB), SI
	MOVQ ·tooLittleRoom+8(SB), DX
	SYSCALL

	MOVQ $231, AX // exit_group(125)
	MOVQ $125, DI
	SYSCALL
