# shellcheck shell=bash
# Every script starts with this: stop at the first failure, and work from the repository's top.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Where setup.sh puts what does not come from the distribution.
export PTITRACE_TOOLS=${PTITRACE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/ptitrace-tools}

say() { echo "$(basename "$0" .sh): $*" >&2; }

# old_glibc_cc ARCH prints the C compiler that links against glibc 2.28 for amd64 or arm64.
old_glibc_cc() { compgen -G "$PTITRACE_TOOLS/cc-$1/bin/*-conda-linux-gnu-gcc"; }
