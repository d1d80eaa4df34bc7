#!/usr/bin/env bash
# The long runs: many more faults and corruptions, ten minutes of each fuzzer and of the soak, and valgrind.
# RECSYS_SEED repeats an earlier run.
set -euo pipefail
cd "$(dirname "$0")/../.."
export RECSYS_SEED=${RECSYS_SEED:-$RANDOM}
echo "RECSYS_SEED=$RECSYS_SEED"

cargo extension
export RECSYS_TEST_LIBRARY=${RECSYS_TEST_LIBRARY:-$PWD/target/release/librecsys.so}
cargo test --test safety --no-run

RECSYS_EFFORT=17 cargo test --test safety -- --nocapture --skip fuzz:: --skip limits::
RECSYS_EFFORT=10 cargo test --test live -- --nocapture series:: staging::
RECSYS_SOAK_SECONDS=600 cargo test --test live -- --nocapture soak::
RECSYS_EFFORT=2 cargo test --test safety -- --nocapture --test-threads=1 limits::
(
    # A runaway allocation then ends the run.
    ulimit -v 4194304
    RECSYS_FUZZ_SECONDS=600 cargo test --test safety -- --nocapture --test-threads=4 fuzz::
)
.ci/hosts valgrind
