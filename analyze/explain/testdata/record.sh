#!/usr/bin/env bash
# Records the faulty programs again for recordings_test.go, on PoCL. It needs `make build` and a quiet machine.
# The rules need sources and arguments, so the traces are not redacted. They are made with
# relative paths on a host named example instead.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../../..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cc -O2 -o faults "$here/faults.c" -lOpenCL
cc -O2 -pthread -o faults_ze "$here/faults_ze.c" -lze_loader
cc -O2 -shared -fPIC -pthread -o driver.so "$root"/internal/zetest/driver/*.c -lOpenCL
cp "$root/internal/zetest/programs/kernels.cl" .

record() {
	local name=$1
	shift
	unshare --map-root-user --uts sh -c 'hostname example && exec "$@"' sh "$root/bin/ptirec" -q -o run.ptr "$@"
	install -m 644 run.ptr "$here/$name.ptr"
	rm run.ptr
}

# The first run finds the kernel cache empty.
export POCL_CACHE_DIR=$work/cache POCL_KERNEL_CACHE=1
record first-launch ./faults first-launch faulty
record first-launch-cached ./faults first-launch fixed
for rule in repeated-build launch-bound sync-every-launch poor-local-size small-transfers repeated-upload \
	allocation-churn; do
	record "$rule" ./faults "$rule" faulty
done
record small-transfers-sampled --device-sample 8 ./faults small-transfers faulty
ZE_ENABLE_ALT_DRIVERS=$work/driver.so ZETEST_KERNEL_US=1000 record level-zero ./faults_ze kernels.cl faulty
