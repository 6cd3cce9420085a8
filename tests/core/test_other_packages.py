"""The feature of docs/how-to/write-a-feature.md, installed as another distribution would be."""

import re
from pathlib import Path

import pytest

from nanoclaw.testing.install import until
from tests.fakes.vendor import Call
from tests.in_process import write

PAGE = Path(__file__).parents[2] / "docs/how-to/write-a-feature.md"


@pytest.mark.heavy
def test_it_adds_a_table_a_command_a_job_and_a_section_of_the_prompt(install, vendor, tmp_path):
    for name, code in re.findall(r"`(nanoclaw_plants/\S+)`:\n\n```\w+\n(.*?)```", PAGE.read_text(), re.DOTALL):
        write(tmp_path / "site" / name, code)
    (entry_point,) = re.findall(r'^plants = "(.*)"$', PAGE.read_text(), re.MULTILINE)
    write(tmp_path / "site/nanoclaw_plants-1.dist-info/METADATA", "Name: nanoclaw-plants\nVersion: 1\n")
    write(
        tmp_path / "site/nanoclaw_plants-1.dist-info/entry_points.txt", f"[nanoclaw.features]\nplants = {entry_point}"
    )
    install.env["PYTHONPATH"] = str(tmp_path / "site")

    (migrations := tmp_path / "site/nanoclaw_plants/migrations").rename(tmp_path / "left out")
    assert "has no .sql file" in install.run("plants", "add", "fern").stderr
    (tmp_path / "left out").rename(migrations)
    assert install.ncl("plants", "add", "fern") == "fern is on the list."
    assert "ncl plants add" in install.run("help", "--all").stdout
    api = install.serve()
    until(lambda: any("Water the fern" in text for (text,) in install.query("SELECT text FROM messages")))
    vendor.script(Call("bash", {"command": "ncl plants add cactus"}), "Added.")
    api.ask("I bought a cactus.")
    assert "# Plants\n\nfern" in vendor.requests[0].system
    assert install.query("SELECT name FROM plants ORDER BY name") == [("cactus",), ("fern",)]
