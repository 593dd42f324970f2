#!/usr/bin/env bash
# `make demo`: records examples/matmul.c and prints its report. On a machine that has no
# OpenCL and cannot get it, reports on a bundled recording of the same program.
source "$(dirname "$0")/common.sh"

show() {
	echo "\$ $*"
	"$@"
}

# Set-up names what it could not install. The machine may have OpenCL all the same.
ready=yes
scripts/setup.sh demo || ready=no

if [ $ready = yes ] || { make -s bin/matmul && bin/matmul 16 1 && [ -x bin/ptirec ]; } >/dev/null 2>&1; then
	make -s bin/matmul
	show bin/ptirec bin/matmul
	show bin/ptian report run.ptr
else
	say "nothing can be recorded here, so this is a bundled recording of examples/matmul.c"
	show bin/ptian report testdata/traces/matmul.ptr
fi
