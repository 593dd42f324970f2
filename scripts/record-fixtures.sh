#!/usr/bin/env bash
# Records the traces in testdata/traces again, or only those named, and rewrites their expected reports.
# It needs what `scripts/setup.sh test-all` installs.
source "$(dirname "$0")/common.sh"

make build bin/matmul
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

record() { timeout 300 bin/ptirec -o "$work/run.ptr" "$@"; }

[[ $# -gt 0 ]] || set -- matmul matmul-intel matmul-oclgrind ffmpeg killed level-zero
for name; do
	case $name in
	matmul) record bin/matmul ;;
	matmul-intel) OCL_ICD_VENDORS=$PTITRACE_TOOLS/intel/etc/OpenCL/vendors record bin/matmul ;;
	matmul-oclgrind) record oclgrind bin/matmul 32 ;;
	ffmpeg)
		record ffmpeg -nostdin -v error -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi -i testsrc=s=320x240:r=10:d=1 \
			-vf format=yuv420p,hwupload,avgblur_opencl=3,hwdownload,format=yuv420p -f md5 -
		;;
	# The program is killed while it waits for kernels that would take minutes.
	killed) record sh -c '(sleep 4; kill -KILL $$) & exec bin/matmul 2048 20' || [[ $? == 137 ]] ;;
	level-zero)
		cc -O2 -shared -fPIC -pthread -o "$work/driver.so" internal/zetest/driver/*.c -lOpenCL
		cc -O2 -pthread -o "$work/scenes" internal/zetest/programs/scenes.c -lze_loader
		ZE_ENABLE_ALT_DRIVERS=$work/driver.so record "$work/scenes" internal/zetest/programs/kernels.cl transfers
		;;
	*) say "there is no recipe for $name" && exit 2 ;;
	esac
	bin/ptian redact "$work/run.ptr" -o "testdata/traces/$name.ptr"
done
go test ./analyze/report -run Recordings -update
