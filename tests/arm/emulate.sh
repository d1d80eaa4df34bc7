#!/usr/bin/env bash
# Cargo's runner for a test binary that was built for ARM64.
set -euo pipefail

# Tests start the command themselves, which the kernel cannot do for another processor. So a script takes its place.
command=$(dirname "$1")/../recsys
if [[ -f $command && $(head -c 2 "$command") != '#!' ]]; then
    command=$(realpath "$command")
    # On a second run the two are links to one file, which `mv` refuses.
    rm -f "$command.arm64"
    mv "$command" "$command.arm64"
    printf '#!/usr/bin/env bash\nexec qemu-aarch64 %q "$@"\n' "$command.arm64" >"$command"
    chmod +x "$command"
fi

# A test's limit on address space binds qemu too, so qemu's own allocator must not reserve any for each thread. The
# emulated program's allocator is left as it is.
RECSYS_TEST_EMULATOR=$(realpath "$0") MALLOC_ARENA_MAX=1 exec qemu-aarch64 -U MALLOC_ARENA_MAX "$@"
