#!/bin/sh
# Counts how often `ptian diff --fail-above 10` fails an unchanged program, and one whose
# kernel does 30% more work. Each side has 5 real runs, recorded one side after the other.
#
#   gate.sh [TRIALS [FOLDER]]
#
# It runs from the folder that `make bench-kit` fills. The traces stay in FOLDER, if one is
# named, and trials that are there already are only judged again.
set -eu

kit=$(dirname "$0")
trials=${1:-20}
# One work-group keeps a CPU runtime on one core. With LOCAL_SIZE=64 it uses as many as the
# scheduler gives it, which shows the gate under noise that may be larger than the change.
local_size=${LOCAL_SIZE:-512}
if [ $# -ge 2 ]; then
	dir=$2
else
	dir=$(mktemp -d)
	trap 'rm -r "$dir"' EXIT
fi

# record SIDE ROUNDS
record() {
	[ -d "$1" ] && return
	mkdir -p "$1.part"
	for run in 1 2 3 4 5; do
		"$kit/ptirec" -q -o "$1.part/$run.ptr" "$kit/tunable" "rounds=$2" "local=$local_size"
	done
	mv "$1.part" "$1"
}

# fails A B prints 1 if the gate fails and 0 if it passes.
fails() {
	code=0
	"$kit/ptian" diff "$1" "$2" --fail-above 10 >"$2.txt" 2>&1 || code=$?
	case $code in
	0) echo 0 ;;
	4) echo 1 ;;
	*) cat "$2.txt" >&2 && exit 1 ;;
	esac
}

"$kit/tunable" "local=$local_size" # fills the driver's kernel cache
alarms=0 caught=0
for trial in $(seq "$trials"); do
	record "$dir/$trial/base" 1000
	record "$dir/$trial/unchanged" 1000
	record "$dir/$trial/slower" 1300
	alarms=$((alarms + $(fails "$dir/$trial/base" "$dir/$trial/unchanged")))
	caught=$((caught + $(fails "$dir/$trial/base" "$dir/$trial/slower")))
done
echo "An unchanged program failed the gate in $alarms of $trials trials."
echo "A kernel with 30% more work failed it in $caught of $trials."
[ $((20 * alarms)) -le "$trials" ] && [ $((20 * caught)) -ge $((19 * trials)) ]
