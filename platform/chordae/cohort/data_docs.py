"""Great Expectations' Data Docs, made to open offline."""

import html
import re
import shutil
from pathlib import Path
from typing import Any

from great_expectations.core import ExpectationSuiteValidationResultSchema
from great_expectations.data_context import AbstractDataContext

# The pages load scripts, fonts and a logo from outside hosts, and the logo's address carries tracking.
_OUTSIDE = re.compile(r"<(script|style|footer)\b.*?</\1>|<(?:link|img)\b[^>]*>", re.DOTALL)
_NAMING = ("column", "column_A", "column_B", "column_list", "column_set", "value_set")
_STAND_IN = re.compile(r"chordaetext(\d{6})")
_HEAD = """<head>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
  html body { font: 15px/1.5 system-ui, sans-serif; color: #1c2733; max-width: 62rem; margin: 2rem auto; }
  table { border-collapse: collapse; width: 100%; margin: .5rem 0; }
  th, td { border-bottom: 1px solid #d9dfe5; padding: .3rem .6rem; text-align: left; vertical-align: top; }
  nav, .modal, .navbar, .col-lg-2, .nav-tabs, .collapse:not(.show) { display: none; }
  a { color: inherit; text-decoration: none; pointer-events: none; }
  a[href^="#"] { display: none; }
  .alert-secondary { font-weight: 600; margin-top: 1.2rem; }
  .fa-check-circle::before { content: "passed"; color: #1a7f4b; font-style: normal; }
  .fa-times::before { content: "FAILED"; color: #b3261e; font-style: normal; font-weight: 700; }
</style>"""


def write_data_docs(context: AbstractDataContext, folder: Path) -> None:
    """`index.html` is the result of the one validation that this context has run."""
    for name in context.get_site_names():
        context.delete_data_docs_site(name)
    site = folder.resolve() / "site"
    site.mkdir(parents=True)
    context.add_data_docs_site(
        "local",
        {
            "class_name": "SiteBuilder",
            "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
            "store_backend": {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(site)},
        },
    )
    texts = _withhold_texts(context)
    context.build_data_docs()
    (page,) = (site / "validations").rglob("*.html")
    offline = _OUTSIDE.sub("", page.read_text(encoding="utf-8")).replace("<head>", _HEAD, 1)
    escaped = _STAND_IN.sub(lambda found: html.escape(texts[int(found[1])]), offline)
    (folder / "index.html").write_text(escaped, encoding="utf-8")
    shutil.rmtree(site)


def _withhold_texts(context: AbstractDataContext) -> list[str]:
    """Put numbered stand-ins for the result's texts, which the renderer would take for HTML and templates."""
    texts: dict[str, int] = {}

    def withheld(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: withheld(item) for key, item in value.items()}
        if isinstance(value, list):
            return [withheld(item) for item in value]
        return f"chordaetext{texts.setdefault(value, len(texts)):06}" if isinstance(value, str) else value

    store = context.validation_results_store
    (key,) = store.list_keys()
    (outcome,) = (stored.to_json_dict() for stored in store.get_all())
    for each in outcome["results"]:
        rule = each["expectation_config"]
        rule["description"] = withheld(rule["description"])
        rule["kwargs"] |= {name: withheld(item) for name, item in rule["kwargs"].items() if name in _NAMING}
        each |= {part: withheld(each[part]) for part in ("result", "exception_info")}
    store.set(key, ExpectationSuiteValidationResultSchema().load(outcome))
    # The suite's own page is not kept, and would be rendered from the texts.
    for suite in context.suites.all():
        context.suites.delete(suite.name)
    return list(texts)
