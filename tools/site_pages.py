"""MkDocs hooks: adds the pages that are generated from the product, and those that live outside docs/."""

import re
import subprocess
import textwrap
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import onnxc

ROOT = Path(__file__).resolve().parents[1]
# Each is the source of a page at the top of the site.
OUTER_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "CONTRIBUTING.md": "contributing.md"}
# Each is a folder whose files are shown on one page.
SOURCE_PAGES = {"include": "reference/cpp.md", "examples": "reference/examples.md"}
LANGUAGES = {".h": "cpp", ".cpp": "cpp", ".py": "python"}


def _output_of(*words: str) -> str:
    return subprocess.run(["onnxc", *words], capture_output=True, text=True, check=True).stdout


def _fenced(text: str, language: str = "text") -> str:
    return f"````{language}\n{text}````\n"


def _anchor(path: str) -> str:
    return re.sub(r"\W+", "-", path)


def commands_page() -> str:
    overview = _output_of("--help")
    names = re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE)
    sections = (f"## {name}\n\n{_fenced(_output_of(name, '--help'))}" for name in names)
    return "\n".join(["# Commands\n", _fenced(overview), *sections])


def passes_page() -> str:
    return "# Passes\n\n`onnxc opt --passes` takes a list of these.\n\n" + _fenced(_output_of("opt", "--list-passes"))


def python_page() -> str:
    names = sorted((name for name in dir(onnxc) if not name.startswith("_")), key=str.lower)
    sections = {name: f"::: onnxc.{name}\n" for name in names}
    # Its keywords are added at run time, so mkdocstrings, which reads the source, misses them.
    keywords = textwrap.dedent((onnxc.optimize.__doc__ or "").partition("Args:\n")[2]) + "\n"
    sections["optimize"] += f"\nThe options are:\n\n{_fenced(keywords)}"
    return "\n".join(["# Python API\n", *sections.values()])


def source_page(title: str, folder: str) -> str:
    sections = [f"# {title}\n"]
    for path in sorted((ROOT / folder).rglob("*.*")):
        name = path.relative_to(ROOT).as_posix()
        if "__pycache__" not in name:
            code = _fenced(path.read_text("utf-8"), LANGUAGES.get(path.suffix, "text"))
            sections.append(f"## `{name}` {{#{_anchor(name)}}}\n\n{code}")
    return "\n".join(sections)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {page: (ROOT / name).read_text("utf-8").replace("](docs/", "](") for name, page in OUTER_PAGES.items()}
    pages |= {
        "reference/commands.md": commands_page(),
        "reference/passes.md": passes_page(),
        "reference/python.md": python_page(),
        SOURCE_PAGES["include"]: source_page("C++ API", "include"),
        SOURCE_PAGES["examples"]: source_page("Examples", "examples"),
    }
    for name, content in pages.items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Points links to the repository's other files at the pages that show them."""
    top = "../" * page.file.src_uri.count("/")

    def relink(link: re.Match[str]) -> str:
        path = link[1]
        if path in OUTER_PAGES:
            return f"]({top}{OUTER_PAGES[path]}"
        anchor = f"#{_anchor(path)}" if (ROOT / path).is_file() else ""
        return f"]({top}{SOURCE_PAGES[path.partition('/')[0]]}{anchor}"

    # A link to Python source has the API's name as its text.
    api = rf"[`\1`]({top}reference/python.md#onnxc.\1)"
    markdown = re.sub(r"\[`([\w.]+)`\]\((?:\.\./)+python/[^)]*\)", api, markdown)
    return re.sub(r"\]\((?:\.\./)*((?:include|examples)/[^)#]*|[A-Z]+\.md)", relink, markdown)
