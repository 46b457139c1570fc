"""What the README shows works as typed."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_the_readmes_examples_run_as_typed(tmp_path):
    lines = re.findall(r"(?m)^\.venv/bin/spamctl .*", (ROOT / "README.md").read_text())
    script = "\n".join(lines).replace(".venv/bin", str(Path(sys.executable).parent))
    environment = os.environ | {"XDG_STATE_HOME": str(tmp_path)}
    done = subprocess.run(["sh", "-ec", script], cwd=ROOT, env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert re.search(rb"(?m)^spam +[\d.]+ +etc/sample-spam.eml", done.stdout)


def test_every_link_in_the_manual_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [
        (page, to) for page in pages for to in re.findall(r"]\(([^)#:]+)[)#]", page.read_text())
    ]
    assert len(links) > len(pages)
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []
