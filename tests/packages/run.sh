#!/usr/bin/env bash
# Builds the packages and uses each as a newcomer would, outside the checkout.
# Needs `npm ci`, `recsys` on the PATH, and a `python` that has gensim and can load extensions.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Runs an example, which must find another bread article first among those related to the sourdough loaf.
finds_bread() {
    "$@" | tee "$work/output"
    grep -Eq '^Related: (sourdough-starter|rye-bread|crackling-crust|overnight-focaccia)' "$work/output"
}

# Has a program run the first two steps of the shop guide, on a new sample shop whose path it is given.
runs_shop_guide() {
    rm -f shop.db
    recsys sql shop.db <"$root/sample/shop.sql" >/dev/null
    awk '/^## 3/ { exit } /^```/ { is_sql = /sql/; next } is_sql' "$root/docs/shop.md" | "$@" shop.db >answers
    grep -q '^ *Blue striped mug' answers
    (($(wc -l <answers) >= 48))
}

rm -rf "$root/target/packages"
python "$root/packages/build.py"
cd "$work"
recsys demo demo.db >/dev/null

echo "--- The wheel, in a new environment"
python -m venv fresh
fresh/bin/pip install --quiet --no-index "$root"/target/packages/*.whl
finds_bread fresh/bin/python "$root/examples/python/quickstart.py" "$root/sample"
runs_shop_guide fresh/bin/python "$root/tests/packages/run_sql.py"

echo "--- Its library needs no glibc above 2.28, as its tag says, and no other library"
library=$(fresh/bin/python -c 'import sqlite_recsys; print(sqlite_recsys.loadable_path())')
newest=$(objdump -T "$library" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
[[ $(printf '%s\n' "$newest" GLIBC_2.28 | sort -V | tail -n 1) == GLIBC_2.28 ]]
[[ $(echo "$root"/target/packages/*.whl) == *-manylinux_2_28_* ]]
objdump -p "$library" | awk '$1 == "NEEDED" && $2 !~ /^(lib(c|m|dl|pthread)\.so|ld-linux)/ { print; exit 1 }'

echo "--- With gensim"
export PYTHONPATH
PYTHONPATH=$(fresh/bin/python -c 'import sqlite_recsys as r, pathlib; print(pathlib.Path(r.__file__).parents[1])')
python "$root/tests/packages/test_python.py"
finds_bread python "$root/examples/python/other_vectors.py" demo.db
unset PYTHONPATH

echo "--- The npm tarball, with better-sqlite3"
echo '{"private": true}' >package.json
npm install --silent --ignore-scripts "$root/node_modules/better-sqlite3" "$root"/target/packages/*.tgz
cp "$root/examples/node/quickstart.mjs" .
finds_bread node quickstart.mjs demo.db
cp "$root"/tests/packages/{run_sql.mjs,musl.cjs} .
runs_shop_guide node run_sql.mjs
node musl.cjs

echo "--- The crates hold every file that they compile in"
(cd "$root" && cargo package --quiet --locked --workspace --no-verify --allow-dirty --target-dir "$work/crate")
for crate in crate/package/*.crate; do tar -xzf "$crate" --touch; done
cargo check --quiet --manifest-path sqlite-recsys-[0-9]*/Cargo.toml --target-dir "$root/target" \
    --config "patch.crates-io.sqlite-recsys-simd.path = '$(echo "$work"/sqlite-recsys-simd-*)'"
