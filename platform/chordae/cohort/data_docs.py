"""Great Expectations' Data Docs, made to open offline."""

import re
import shutil
from pathlib import Path

from great_expectations.data_context import AbstractDataContext

# The pages load scripts, fonts and a logo from outside hosts, and the logo's address carries tracking.
_OUTSIDE = re.compile(r"<(script|style|footer)\b.*?</\1>|<(?:link|img)\b[^>]*>", re.DOTALL)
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
    context.build_data_docs()
    (page,) = (site / "validations").rglob("*.html")
    offline = _OUTSIDE.sub("", page.read_text(encoding="utf-8")).replace("<head>", _HEAD, 1)
    (folder / "index.html").write_text(offline, encoding="utf-8")
    shutil.rmtree(site)
