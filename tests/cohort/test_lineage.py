from hypothesis import given
from hypothesis import strategies as st

from chordae.cohort.ledger import Ledger
from chordae.cohort.lineage import Lineage
from chordae.cohort.patient_sets import PatientSet, recording_digest
from chordae.core.hashing import text_hash

FOLDS = st.dictionaries(st.sampled_from("abcdefgh"), st.integers(0, 2), min_size=1)
ORIGINS = st.lists(st.integers(0, 2), min_size=3, max_size=3)


def ledger_of(folds, files=None):
    owners = {text_hash(file): owner for file, owner in (files or {name: name for name in folds}).items()}
    return Ledger({}, dict.fromkeys(folds, "development"), folds, owners)


@given(generations=st.lists(st.tuples(FOLDS, ORIGINS), min_size=1, max_size=4))
def test_a_member_has_seen_whom_any_of_its_forebears_trained_on(generations, tmp_path_factory):
    lineage, file = Lineage(), tmp_path_factory.getbasetemp() / "lineage.json"
    for folds, origins in generations:
        (Lineage.of_ledger(ledger_of(folds), range(3)) | lineage.inherited(enumerate(origins))).save(file)
        lineage = Lineage.load(file)
    everybody = ledger_of(dict.fromkeys("abcdefgh", 0))
    assert lineage.everyone.among(everybody) == {name for folds, _ in generations for name in folds}
    for member in range(3):
        seen, fold = set(), member
        for folds, origins in reversed(generations):
            seen, fold = seen | {name for name in folds if folds[name] != fold}, origins[fold]
        assert lineage.of_fold(member).among(everybody) == seen


def test_a_patient_is_known_by_name_by_file_or_by_digest_and_at_another_site_not_by_name():
    encoder = Lineage(PatientSet(digests=frozenset([recording_digest(text_hash("c"))])))
    lineage = Lineage.of_ledger(ledger_of({"a": 0, "b": 1}), [0]) | encoder
    files = {"a, later": "a", "b": "renamed", "c": "encoded", "d": "new"}
    today = ledger_of(dict.fromkeys(files.values(), 0), files)
    assert lineage.everyone.among(today) == {"a", "renamed", "encoded"}
    assert lineage.without_identifiers().everyone.among(today) == {"renamed", "encoded"}
