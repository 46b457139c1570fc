"""Install the three source folders under the `spamctl` namespace and compile the kernels."""

import os
from pathlib import Path

from Cython.Build import cythonize
from Cython.Compiler import Errors
from setuptools import Extension, setup

FOLDERS = ("engine", "milter", "cli")
# Cython and mypy find a module by its dotted name, so they need a tree that is laid out by it.
TYPES = Path("build/types")


def found(pattern: str) -> list[Path]:
    return sorted(path for folder in FOLDERS for path in Path(folder).rglob(pattern))


def dotted(path: Path) -> str:
    return ".".join(("spamctl", *path.with_suffix("").parts))


(TYPES / "spamctl").mkdir(parents=True, exist_ok=True)
for folder in FOLDERS:
    link = TYPES / "spamctl" / folder
    if not link.is_symlink():
        link.symlink_to(Path("../../..", folder))

# No fused multiply-add: a score must not depend on which instructions the compiler picked.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
FLAGS += ["-DNDEBUG", "-fwrapv"]  # Python's own, which a CFLAGS in the environment would displace
FLAGS += ["-Wno-unused-function", "-Wno-sign-compare"]
# At its lowest level Cython warns of every `pointer[-1]`, which is sound C.
Errors.LEVEL = 2

setup(
    packages=sorted({dotted(path.parent) for path in found("*.py")}),
    package_dir={f"spamctl.{folder}": folder for folder in FOLDERS},
    package_data={"": ["*.pyi", "py.typed", "*.html", "*.css", "*.j2", "*/*.cf"]},
    ext_modules=cythonize(
        [Extension(dotted(path), [str(path)], extra_compile_args=FLAGS) for path in found("*.pyx")],
        build_dir="build/cython",
        include_path=[str(TYPES)],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
