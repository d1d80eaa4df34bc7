# A tag such as v0.1.0 builds the command, the library and a wheel for each platform, and one npm tarball
# for all of them, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: linux-x64, runner: ubuntu-22.04 }
          - { target: linux-arm64, runner: ubuntu-22.04-arm }
          - { target: darwin-arm64, runner: macos-15 }
          - { target: darwin-x64, runner: macos-15-intel }
          - { target: win32-x64, runner: windows-2022 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: cargo test --locked
      - run: cargo build --release --locked
      - run: python packages/build.py
      - name: Give the wheel a manylinux tag
        if: runner.os == 'Linux'
        run: |
          pip install auditwheel patchelf
          auditwheel repair --wheel-dir target/packages target/packages/*-linux_*.whl
          rm target/packages/*-linux_*.whl
      - name: Load the wheel's library
        run: |
          pip install apsw target/packages/*.whl
          python -c "import apsw, sqlite_recsys; sqlite_recsys.load(apsw.Connection(':memory:'))"
      - name: Pack the command with the library
        env:
          TARGET: ${{ matrix.target }}
        run: |
          mkdir archive
          cp LICENSE-* README.md "target/packages/libraries/$TARGET"/* archive
          cp "target/release/recsys${{ runner.os == 'Windows' && '.exe' || '' }}" archive
          tar -czf "target/packages/sqlite-recsys-$TARGET.tar.gz" -C archive .
          rm target/packages/*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/packages

  release:
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          path: target/packages
          merge-multiple: true
      - name: Pack every platform's library for npm
        run: |
          python packages/build.py
          rm target/packages/*-linux_*.whl
      - if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes target/packages/*.{whl,tgz,tar.gz}
