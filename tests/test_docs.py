"""The manual's commands, examples and links are valid, and it documents every public name."""

import argparse
import json
import re
import shlex
import subprocess
import sys
from importlib import import_module

import pytest
import yaml

from jitrisk.cli.main import COMMANDS
from jitrisk.config.parser import parse_settings
from jitrisk.features.metrics import SELECTABLE_METRICS
from jitrisk.settings import Settings
from support import PROJECT_ROOT, generate_source

MANUAL_PAGES = [
    PROJECT_ROOT / "README.md",
    PROJECT_ROOT / "CHANGELOG.md",
    *sorted((PROJECT_ROOT / "docs").rglob("*.md")),
]


def read_project_file(path):
    return (PROJECT_ROOT / path).read_text("utf-8")


def extract_code_blocks(page, language_pattern):
    """Return the contents of the fenced code blocks in `page` whose language matches `language_pattern`."""
    return re.findall(rf"(?ms)^```(?:{language_pattern})\n(.*?)^```", read_project_file(page))


def extract_command_arguments(page):
    """Return the argument list of each `jitrisk` command in a shell block or a table's first column of `page`."""
    lines = [line for block in extract_code_blocks(page, "sh|console") for line in block.splitlines()]
    lines += re.findall(r"(?m)^\| `(jitrisk[^`]*)` \|", read_project_file(page))
    argument_lists = []
    for line in lines:
        if re.match("jitrisk(?: |$)", line):
            command_without_redirection = re.split(r" [>|]+ ", line)[0]
            argument_lists.append(shlex.split(command_without_redirection, comments=True)[1:])
    return argument_lists


def find_undocumented_names(names, *page_names):
    """Return those of `names` that do not occur as inline code in any `docs/<page_name>.md`."""
    text = "".join(read_project_file(f"docs/{page_name}.md") for page_name in page_names)
    return [name for name in names if f"`{name}`" not in text]


def list_heading_anchors(page):
    """Return the anchor that GitHub generates for each heading of `page`."""
    headings = re.findall(r"(?m)^#+ (.*)", read_project_file(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture
def topic_repo(repo_with_history):
    """`repo_with_history` on a branch that adds one ranked file and one excluded file."""
    repo_with_history.run_git("checkout", "-qb", "topic")
    repo_with_history.commit("Add", {"src/app.py": generate_source(30), "notes.md": "text\n"})
    return repo_with_history


def test_every_documented_command_parses():
    argument_lists = [arguments for page in MANUAL_PAGES for arguments in extract_command_arguments(page)]
    assert len(argument_lists) > 20
    for arguments in argument_lists:
        has_subcommand = bool(arguments) and arguments[0] in COMMANDS
        subcommand, *options = arguments if has_subcommand else ["rank", *arguments]
        if "--" in options:
            options = options[: options.index("--")]
        parser = argparse.ArgumentParser(allow_abbrev=False)
        import_module(f"jitrisk.cli.{subcommand}").configure_parser(parser)
        parser.parse_args(options)


def test_commands_in_the_readme_and_the_rank_page_run(topic_repo):
    for arguments in extract_command_arguments("README.md") + extract_command_arguments("docs/rank.md"):
        assert topic_repo.run_jitrisk(*arguments).stdout


def test_python_example_in_the_rank_page_runs(topic_repo):
    (example,) = extract_code_blocks("docs/rank.md", "python")
    result = subprocess.run(
        [sys.executable, "-c", example], cwd=topic_repo.path, capture_output=True, text=True
    )
    assert "src/app.py" in result.stdout


def test_config_examples_change_settings_without_diagnostics():
    examples = extract_code_blocks("docs/configuration.md", "yaml")
    assert len(examples) == 3
    for example in examples:
        settings = parse_settings(example.encode(), "example")
        assert settings != Settings()
        assert settings.diagnostics == ()


def test_every_config_key_is_documented():
    # The diagnostic for an unknown key lists all valid keys.
    config_keys = parse_settings(b"zzz: 1", "example").diagnostics[0].valid_keys
    assert find_undocumented_names(config_keys, "configuration") == []


def test_every_metric_is_documented():
    assert find_undocumented_names(SELECTABLE_METRICS, "ranking") == []


def test_every_json_key_is_documented(topic_repo):
    report = json.loads(topic_repo.run_jitrisk("--format", "json").stdout)
    first_list_items = [report[key][0] for key in ("files", "plan", "commits", "set_aside")]
    json_keys = [key for record in (report, report["model"], *first_list_items) for key in record]
    assert find_undocumented_names(json_keys, "rank", "reasons") == []


def test_every_input_and_output_of_the_action_is_documented():
    action = yaml.safe_load(read_project_file("action.yml"))
    assert find_undocumented_names([*action["inputs"], *action["outputs"]], "action") == []


def test_every_input_of_the_gitlab_template_is_documented():
    template_header = next(yaml.safe_load_all(read_project_file("templates/jitrisk.yml")))
    assert find_undocumented_names(template_header["spec"]["inputs"], "gitlab") == []


def test_readme_links_to_every_page_and_image():
    linked_paths = re.findall(r"\]\((docs/[^)#]*)", read_project_file("README.md"))
    assert {PROJECT_ROOT / path for path in linked_paths} == set((PROJECT_ROOT / "docs").rglob("*.*"))


def test_pages_referenced_in_code_exist():
    code_files = [
        *PROJECT_ROOT.glob("src/**/*.py"),
        *PROJECT_ROOT.glob("benchmarks/*.py"),
        *PROJECT_ROOT.glob("templates/*"),
    ]
    referenced_pages = {
        page for file in code_files for page in re.findall(r"docs/[\w/]+\.md", read_project_file(file))
    }
    assert referenced_pages
    assert [page for page in referenced_pages if not (PROJECT_ROOT / page).exists()] == []


@pytest.mark.parametrize("page", MANUAL_PAGES, ids=lambda page: page.name)
def test_relative_links_resolve_to_existing_files_and_headings(page):
    text_without_code_blocks = re.sub(r"(?ms)^```.*?^```", "", read_project_file(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_without_code_blocks):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in list_heading_anchors(target)
