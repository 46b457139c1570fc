"""Run one target in libFuzzer, inside the process that `python -m tests.fuzz` has prepared.

A target is a module with `seeds()`, `WORDS` for the dictionary and `check(data)`.
"""

import sys
from importlib import import_module
from pathlib import Path

import atheris

name, *arguments = sys.argv[1:]
with atheris.instrument_imports(include=["spamctl"]):
    target = import_module(f"tests.fuzz.{name}")

kernel = import_module("spamctl.engine.message._walk").__file__
assert Path(kernel).is_relative_to(Path.cwd()), f"{kernel} is not the sanitised build"

corpus = Path(f"corpus-{name}")
corpus.mkdir(exist_ok=True)
for number, seed in enumerate(target.seeds()):
    (corpus / f"seed-{number}").write_bytes(seed)
dictionary = Path(f"{name}.dict")
quoted = ("".join(f"\\x{byte:02x}" for byte in word) for word in target.WORDS)
dictionary.write_text("".join(f'"{word}"\n' for word in quoted))

options = [f"-dict={dictionary}", f"-artifact_prefix={name}-"]
options += ["-max_len=8192", "-len_control=20", "-timeout=60"]
if arguments[0].startswith("-"):
    arguments.append(str(corpus))
atheris.Setup([name, *options, "-print_final_stats=1", *arguments], target.check)
atheris.Fuzz()
