"""Builds the library, then the Python wheel and the npm tarball, into target/packages.

The wheel is for this platform. The tarball holds every library under target/packages/libraries,
where a release first gathers those of the other platforms. Needs cargo, npm and Python 3.11 with pip.
"""

import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OUTPUT = ROOT / "target" / "packages"
LIBRARY = {"win32": "recsys.dll", "darwin": "librecsys.dylib"}.get(sys.platform, "librecsys.so")


def run(program: str, *arguments: str | Path, folder: Path = ROOT) -> None:
    found = shutil.which(program) or sys.exit(f"{program} is not installed")
    subprocess.run([found, *arguments], cwd=folder, check=True)


def node_target() -> str:
    """This platform as Node names it: process.platform and process.arch."""
    machine = platform.machine().lower()
    arch = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}.get(machine, machine)
    return f"{sys.platform}-{arch}"


def stage(package: str, manifest: str, scratch: Path) -> Path:
    """Copies a package's sources, with the licences and the crate's version."""
    folder = scratch / package
    shutil.copytree(ROOT / "packages" / package, folder)
    for licence in ROOT.glob("LICENSE-*"):
        shutil.copy(licence, folder)
    version = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]["version"]
    text = (folder / manifest).read_text(encoding="utf-8")
    (folder / manifest).write_text(text.replace('"0.0.0"', f'"{version}"'), encoding="utf-8")
    return folder


def main() -> None:
    run("cargo", "extension", "--locked")
    library = ROOT / "target" / "release" / LIBRARY
    gathered = OUTPUT / "libraries" / node_target()
    gathered.mkdir(parents=True, exist_ok=True)
    shutil.copy(library, gathered)

    with tempfile.TemporaryDirectory() as scratch:
        python = stage("python", "pyproject.toml", Path(scratch))
        shutil.copy(library, python / "sqlite_recsys")
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", OUTPUT, python)

        node = stage("node", "package.json", Path(scratch))
        shutil.copytree(OUTPUT / "libraries", node / "libraries")
        run("npm", "pack", "--silent", "--pack-destination", OUTPUT, folder=node)
    print(f"The packages are in {OUTPUT}")


if __name__ == "__main__":
    main()
