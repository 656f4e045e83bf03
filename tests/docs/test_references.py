"""Every link, command, option and config key that the manual names exists."""

import re
import shlex
from itertools import pairwise

import pytest
import typer
import yaml

import freshgraph
from demo.instance import CHECKOUT
from freshgraph.cli import app
from freshgraph.config.matching import Matching
from freshgraph.config.policy import Policy
from freshgraph.config.project import Settings
from tests.docs.manual import PAGES, blocks, inline, tokens

ROOT = typer.main.get_command(app)


def anchors(page):
    headings = (text.content for opening, text in pairwise(tokens(page)) if opening.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = [each.attrs["href"] for each in inline(page, "link_open")] + [
        each.attrs["src"] for each in inline(page, "image")
    ]
    for link in (each for each in links if not each.startswith("https:")):
        file, _, anchor = link.partition("#")
        target = ((CHECKOUT / page).parent / file).resolve() if file else CHECKOUT / page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {each.attrs["href"] for each in inline("README.md", "link_open")}


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_their_options_exist(page):
    lines = [line for text in blocks(page, "sh") for line in text.splitlines()]
    for line in lines + [each.content for each in inline(page, "code_inline")]:
        command = ROOT
        words = shlex.split(re.sub(r"[\[\]]", "", line), comments=True)[1:] if line.startswith("freshgraph ") else []
        for word in words:
            if word.startswith("-"):
                assert word in {name for each in command.params for name in each.opts}, line
            elif word.islower() and hasattr(command, "commands"):
                command = command.commands[word]


def test_the_table_of_commands_is_whole():
    spans = [each.content for each in inline("docs/commands.md", "code_inline")]
    assert set(ROOT.commands) <= {span.split()[0] for span in spans}
    for method in {name for span in spans for name in re.findall(r"^(?:project)?\.(\w+)\(", span)}:
        assert hasattr(freshgraph.Project, method), method


def yaml_examples():
    for page in PAGES:
        for text in blocks(page, "yaml"):
            # Some blocks give one key in several ways.
            yield from (
                pytest.param(each, id=page)
                for each in re.split(r"(?<=\n)(?=extract: {)", text)
                if text.startswith("extract: {")
            )
            if not text.startswith(("extract: {", "# yaml-language")):
                yield pytest.param(text, id=page)


@pytest.mark.parametrize("text", list(yaml_examples()))
def test_config_examples_are_accepted(ws, text):
    given = yaml.safe_load(text)
    if "company" in given:
        Matching.model_validate({"rules": given["company"]})
    elif all("." in key for key in given):
        list(map(Policy.model_validate, given.values()))
    elif given.keys() <= Settings.model_fields.keys() and "In a mapping" not in text:
        ws.settings(**given)
    elif "source_name" in given:
        ws.write("mappings/example.yaml", text if "extract" in given else text + "extract: {path: example.csv}")
    else:
        ws.mapping(**given)
    assert ws.project.config.problems == []
