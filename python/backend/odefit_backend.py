"""Builds the wheel with scikit-build-core, and makes it whole with auditwheel.

auditwheel copies in each library that manylinux does not promise, under a name of its own. They
are Debian's, so dpkg knows their licences. `-C bundle=false` leaves them on the system.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import (
    build_editable,
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

# Otherwise scikit-build-core names the compiler that built Python, which may be old or absent.
os.environ.setdefault("CC", "cc")
os.environ.setdefault("CXX", "c++")


def _run(module: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-m", module, *map(str, arguments)], check=True)


def _owners(pattern: str) -> set[str]:
    """The Debian packages that hold such a file."""
    lines = subprocess.check_output(["dpkg-query", "--search", pattern], text=True).splitlines()
    return {name.split(":")[0] for line in lines for name in line.split(": ")[0].split(", ")}


def _add_licences(tree: Path, libraries: str) -> None:
    listing = tree / "bundled.txt"
    patterns = [str(Path(line).resolve()) for line in listing.read_text().splitlines()]
    listing.unlink()
    for copy in tree.glob("odefit.libs/*"):  # libgomp-0123abcd.so.1 was libgomp.so.1
        patterns.append(f"*/{libraries}/*" + re.sub(r"(-[0-9a-f]{8})+\.so", ".so", copy.name))
    folder = next(tree.glob("*.dist-info")) / "licenses"
    for package in set().union(*map(_owners, patterns)):
        (folder / package).mkdir()
        shutil.copy(Path("/usr/share/doc", package, "copyright"), folder / package)
    # Those files cite the long licences, of which Debian keeps one copy.
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, list[str] | str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    settings = dict(config_settings or {})
    if settings.pop("bundle", "true") == "false":
        settings["install.components"] = "Unspecified"  # which leaves bundled.txt out
        return build.build_wheel(wheel_directory, settings)
    # Debian's run-time libraries, even where the compiler has its own.
    libraries = sysconfig.get_config_var("MULTIARCH")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        plain = scratch / build.build_wheel(name, settings)
        how = ["--ldpaths", f"/usr/lib/{libraries}:/lib/{libraries}", "--zip-compression-level", 0]
        _run("auditwheel", "repair", *how, "--wheel-dir", scratch / "whole", plain)
        whole = next(scratch.glob("whole/*.whl"))
        _run("wheel", "unpack", "--dest", scratch / "tree", whole)
        tree = next(scratch.glob("tree/*"))
        _add_licences(tree, libraries)
        _run("wheel", "pack", "--dest-dir", wheel_directory, tree)
    return whole.name
