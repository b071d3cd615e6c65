from html.parser import HTMLParser

import pandas as pd
import pytest

from chordae.cohort.manifest import Manifest
from chordae.cohort.validation import enforce
from chordae.core.errors import InputError
from chordae.tasks.data import Data
from chordae.tasks.expectations import manifest_suite

LABEL, COVARIATE = "<blink>tb</blink> $x *a*", "<img src=x> a<5 & {{7*7}} ${HOME} [a](b)"
CLASSES = ["<marquee>one</marquee>", "US$ two", "<script>three</script>"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.add(data.strip())


def test_names_of_columns_and_classes_stay_text(tmp_path):
    names = list("abcd")
    rows = pd.DataFrame({"patient_id": names, "exam_id": names, "path": names, "split": None})
    rows[LABEL], rows[COVARIATE] = pd.Categorical(CLASSES[:2] * 2, CLASSES), ["u", "u", "v", "v"]
    files = pd.DataFrame({"exists": True, "sha256": names, "unreadable": None})
    data = Data(labels=[LABEL], classes={LABEL: CLASSES}, covariates=[COVARIATE])
    with pytest.raises(InputError, match="lacks a class"):
        enforce(manifest_suite(Manifest("manifest.csv", rows, files), data), tmp_path)
    page = Page((tmp_path / "index.html").read_text())
    assert page.tags.isdisjoint({"blink", "img", "marquee", "script"})
    assert {
        LABEL,
        f"{LABEL} is one of {', '.join(CLASSES)}",
        f"{COVARIATE} has at most 4 levels",
    } <= page.texts
