"""The table of outcomes, as spreadsheets save it."""

import pytest

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.study.outcomes import read_outcomes

EXPECTED = {"Patient_01": "APL", "Patient_02": "AML", "Patient_03": "AML", "Patient_40": "APL"}
CLEAN = """Patient_ID,Diagnosis,Cohort,Age
Patient_01,APL,first,40
Patient_02,AML,first,3
Patient_03,AML,second,2
Patient_40,APL,second,1
"""


@pytest.fixture
def read(tmp_path):
    def read(content, patients=EXPECTED, **titles):
        path = tmp_path / "outcomes.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_outcomes(str(path), patients, **titles)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(";40", ";40,5"),
        "Leukaemia study,,,\nExported,2024-01-02,,\n,,,\n\n" + CLEAN + ",,,\n\n",
        CLEAN.replace(",", " , ").replace("Patient_02", "patient 2\xa0"),
        CLEAN.replace("Patient_0", "").replace("Patient_40", "40.0"),
        CLEAN.replace("first", "früh").encode("cp1252"),
        CLEAN.replace("Age", "ID"),
        CLEAN + CLEAN + "Patient_02,aml\n",
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
        "".join(f"{patient},{outcome}\n" for patient, outcome in EXPECTED.items()),
    ],
)
def test_every_form_gives_the_same_outcomes(read, content):
    outcomes = read(content)
    assert (outcomes.of, outcomes.without_cells, outcomes.without_outcome) == (EXPECTED, [], [])


def test_numbers_that_lost_their_zeros_still_match(read):
    found = read("row,MRN,outcome\n8,7,1\n7,8.0,1.0\n9,9,0\n", ["007", "008", "009"]).of
    assert found == {"007": "1", "008": "1", "009": "0"}


def test_patients_in_one_input_only_are_named(read, caplog):
    text = CLEAN.replace("Patient_01", "Patient_99").replace("02,AML", "02,#N/A")
    outcomes = read(text)
    assert outcomes.without_cells == ["Patient_99"]
    assert outcomes.without_outcome == ["Patient_01", "Patient_02"]
    assert all(name in caplog.text for name in ("Patient_99", "Patient_01", "Patient_02"))


def test_a_column_can_be_named_and_signs_are_outcomes(read):
    assert set(read(CLEAN, column=" cohort").of.values()) == {"first", "second"}
    signs = CLEAN.replace("APL", "+").replace("AML", "-")
    assert list(read(signs).of.values()) == ["+", "-", "-", "+"]


@pytest.mark.parametrize(
    ("content", "titles", "message"),
    [
        (CLEAN.replace("Diagnosis", "Kind"), {}, "give --column with one of Kind, Cohort, Age"),
        (CLEAN, {"column": "sex"}, "no columns are called 'sex'"),
        (CLEAN + "patient 1,AML\n", {}, "Patient_01 is listed as both 'APL' and 'AML'"),
        (CLEAN.replace("Patient_", "X"), {}, "no column names the cells' patients"),  # nor Age
        (CLEAN.replace("APL", "Leukämie").encode("cp1252"), {}, "CSV UTF-8"),
        ("id,case,outcome\n1,2,a\n2,1,b\n", {}, "both 'id' and 'case' could name the patients"),
        (b"PK\3\4\x14\0\6\0", {}, "a workbook"),
        ("\n", {}, "empty"),
        ("patient\nPatient_01\n", {}, "add a column"),
    ],
)
def test_an_unclear_table_is_refused(read, content, titles, message):
    with pytest.raises(CellmorphError, match=f"outcomes.csv: .*{message}"):
        read(content, **titles)
