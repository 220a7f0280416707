import io
import os
import zlib
from pathlib import Path

import pytest

from cellmorph_cli.cells.classes import parse_class
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.errors import CellmorphError

NATIVE = """<?xml version="1.0" encoding="UTF-8"?>
<cells slide="Sé 1" patient="P-17" resolution="0.0986">
  <cell id="12" class="2" image="images/é, a.jpg" colour="unknown">
    <box left="100" top="101" width="160" height="150"/>
  </cell>
  <cell id="b7" guess="4" image="images/b.jpg" slide="S2" resolution="0.2"/>
</cells>"""


@pytest.fixture
def put(tmp_path):
    """Writes a file whose bytes are its own name, unless they are given."""

    def put(name, content=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = name if content is None else content
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    put("images/é, a.jpg"), put("images/b.jpg")
    return put


def read(*sources, **options):
    return Databases(sources, **options).cells()


def labels(*sources):
    return {Path(cell.image).name: cell.label for cell in read(*sources)}


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *[("Segmented neutrophils", 1), ("Lymphocyte, variant", 7), ("Lymphocytes", 4), ("31", 31)],
        *[("Blast, no lineage spec", 11), ("Arifact", 21), ("Smudge cells", 24), ("eo", 2)],
        *[("Giant thrombocyte", 25), ("Thrombocyte aggregation", 29), ("ig", 132), ("2.0", 2)],
        *[("BAND_NEUTROPHIL", 6), (" Mott  Cell", 1000 + zlib.crc32(b"mott cell") % 10**9)],
        *[("Neutrophil (band)", 6), ("seg_neutrophil", 1), ("Lymphocyte (atypical)", 7)],
        *[("RBCs", 106), ("RedBloodCells", 106), ("nRBC", 102), ("Hairy cells", 107)],
        *[("lymphoblast", 11), ("Smudge", 24), ("MYO", 11), ("MYB", 9), ("PMO", 103)],
    ],
)
def test_class_spellings(text, number):
    assert parse_class(text).number == number


@pytest.mark.parametrize(
    "saved",
    [
        NATIVE,
        NATIVE.encode("utf-8-sig"),
        NATIVE.replace("UTF-8", "UTF-16").encode("utf-16"),
        NATIVE.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        NATIVE.replace("\n", "\r\n").replace("images/", "images\\"),
        NATIVE.replace("<cells", '<cells xmlns="urn:lab"'),
        NATIVE.replace('"12"', '"12.0"').replace("0.0986", "0,0986").replace('"100"', '" 100.0"'),
        NATIVE.replace('class="2"', 'class="EOSINOPHILS"'),
    ],
)
def test_native_xml_however_it_was_saved(put, tmp_path, saved):
    put("db.XML", saved), put("settings.xml", "<settings/>"), put("._db.xml", b"\0\5")
    assert [cell[:8] for cell in read(tmp_path)] == [
        (
            f"{tmp_path}/images/é, a.jpg",
            (100, 101, 160, 150),
            12,
            2,
            "eosinophil",
            "Sé 1",
            "P-17",
            0.0986,
        ),
        (f"{tmp_path}/images/b.jpg", None, "b7", None, None, "S2", "P-17", 0.2),
    ]


def test_written_xml_reads_back(put):
    cells = read(put("db.xml", NATIVE.replace('class="2"', 'class="Hairy &lt;cell>"')))
    again = read(put("elsewhere/db.xml", native_xml(cells)))
    assert [cell[:8] for cell in again] == [cell[:8] for cell in cells]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('left="100"', 'left="many"', "'many' is not a usable number"),
        ('left="100"', 'left="1,200"', "thousands or decimals"),
        ('left="100"', "", "needs all of"),
        ('left="100" top="101" width="160" height="150"', 'x="1" y="2"', "needs the attributes"),
        ("<box", '<box left="1" top="1" width="9" height="9"/><box', "one box"),
        ('width="160"', 'width="0"', "holds nothing"),
        ('class="2"', 'class="-4"', "class -4"),
        ("é, a.jpg", "gone.jpg", "gone.jpg: No such file"),
    ],
)
def test_a_faulty_cell_is_named_and_the_rest_are_read(put, caplog, old, new, cause):
    assert [cell.id for cell in read(put("db.xml", NATIVE.replace(old, new)))] == ["b7"]
    assert [record.levelname for record in caplog.records] == ["ERROR"]
    assert cause in caplog.text


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (NATIVE[:-20], "broken XML"),
        (NATIVE.encode("latin-1"), "encoding"),
        ("<cells>" * 300 + "</cells>" * 300, "depth"),
        ('<!DOCTYPE cells [<!ENTITY a SYSTEM "images/b.jpg">]><cells>&a;</cells>', "entities"),
        ('<!DOCTYPE cells [<!ENTITY a "2">]><cells><cell class="&a;"/></cells>', "entities"),
    ],
)
def test_unusable_xml_is_refused_with_its_cause(put, saved, cause):
    with pytest.raises(CellmorphError, match=rf"db\.xml.*{cause}"):
        read(put("db.xml", saved))


def test_oversized_xml_is_refused_unread(put):
    os.truncate(path := put("db.xml"), 300 * 2**20)
    with pytest.raises(CellmorphError, match="limit of 256 MiB"):
        read(path)


def test_a_mapping_reads_another_schema(put):
    export = put(
        "export.xml",
        """<Order xmlns="urn:x" Patient="7"><Slide Code="A"><Object No="5" Kind="E">
           <File>images\\b.jpg</File><Area>11 21</Area></Object></Slide></Order>""",
    )
    mapping = """cell = "//Object"\nimage = "File"\nid = "@No"\nclass = "@Kind"\norigin = 1
        slide = "../@Code"\npatient = "/Order/@Patient"\nwidth = "30"\nheight = "40"
        left = "substring-before(Area, ' ')"\ntop = "substring-after(Area, ' ')"
        [classes]\nE = "eosinophil" """
    [cell] = read(export, mapping=put("lab.toml", mapping.encode("utf-8-sig")))
    assert cell[1:7] == ((10, 20, 30, 40), 5, 2, "eosinophil", "A", "7")
    for wrong in ("cell = ", 'cell = "//["\nimage = "x"', 'cel = "x"', 'cell = "1"\nimage = "x"'):
        with pytest.raises(CellmorphError, match=r"lab\.toml"):
            read(export, mapping=put("lab.toml", wrong))


def test_pascal_voc_agrees_with_the_native_copy(data):
    voc = {(cell.image, cell.box): cell.name for cell in read(data / "bccd/Annotations")}
    native = read(data / "bccd")
    assert len(native) == 173
    assert {voc[cell.image, cell.box] for cell in native} == {"WBC"}
    assert set(voc.values()) == {"WBC", "red cell", "thrombocyte"}


@pytest.fixture
def export(put, tmp_path):
    seven, eight = "export/Patient_7/", "export/Patient_8/2021-03-04/"
    put(seven + "Signed slides/Eosinophils/EO_1.jpg", "repeated")
    put(seven + "Signed slides/Monocytes/LY_2.JPG")
    put(seven + "Signed slides/Mott cells/HC_3.jpg")
    put(seven + "Signed slides/Monocytes/Thumbs.db")
    put(seven + "Signed slides/Monocytes/._LY_2.JPG")
    put(seven + "Unsigned slides/48213_001.jpg", "repeated")
    put(seven + "Unsigned slides/BL_4.jpg")
    put(eight + "Signed slides/ig/MY_1.jpg")
    put(eight + "Signed slides/ig/EO_5.jpg")
    (tmp_path / eight / "Signed slides/Basophils").mkdir()
    (tmp_path / eight / "loop").symlink_to(tmp_path / "export")
    (tmp_path / eight / "above").symlink_to(tmp_path)
    (tmp_path / eight / "itself").symlink_to("itself")
    return tmp_path / "export"


MOTT = parse_class("mott cells").number
EXPORTED = {"EO_1.jpg": 2, "LY_2.JPG": 5, "HC_3.jpg": MOTT, "BL_4.jpg": None}
EXPORTED |= {"MY_1.jpg": 9, "EO_5.jpg": 132}


def test_an_export_tree(export, caplog):
    assert labels(export) == EXPORTED
    assert {(cell.patient, cell.slide) for cell in read(export)} == {
        ("Patient_7", f"{export}/Patient_7"),
        ("Patient_8", f"{export}/Patient_8/2021-03-04"),
    }
    assert sorted(cell.id for cell in read(export)) == [1, 1, 2, 3, 4, 5]
    assert not caplog.records


def test_it_does_not_matter_how_an_image_was_named(export, monkeypatch):
    for cell in read(export):
        monkeypatch.chdir(Path(cell.image).parent)
        assert read(Path(cell.image).name) == [cell]
        assert cell in read(".") or cell.label == 2
    assert labels(export / "Patient_7/Unsigned slides", export)["EO_1.jpg"] == 2


def test_a_review_saved_into_an_export_overrides_it_without_hiding_it(export, put):
    image = "Patient_7/Signed slides/Monocytes/LY_2.JPG"
    put("export/review.xml", f'<cells><cell class="4" image="{image}"/></cells>')
    put(
        "export/Patient_7/r.xml",
        '<cells><cell class="11" image="Unsigned slides/BL_4.jpg"/></cells>',
    )
    assert labels(export) == EXPORTED | {"LY_2.JPG": 4, "BL_4.jpg": 11}
    assert {cell.patient for cell in read(export)} == {"Patient_7", "Patient_8"}


def test_a_cell_under_two_classes_is_reported_and_unlabelled(export, put, caplog):
    put("export/Patient_7/Signed slides/Basophils/BA_9.jpg", "repeated")
    assert labels(export)["BA_9.jpg"] is None
    assert "basophil" in caplog.text and "eosinophil" in caplog.text


def test_a_group_and_its_member_are_no_conflict(put, tmp_path):
    put("t/neutrophil/a.jpg", "same"), put("t/Band neutrophils/b.jpg", "same")
    assert labels(tmp_path / "t") == {"b.jpg": 6}


def test_other_trees(put, tmp_path):
    put("a/case-3/blast/1.png"), put("a/case-3/Mott cells/2.png"), put("a/case-4/3.png")
    assert [
        (c.label, Path(c.slide).name, c.patient) for c in read(tmp_path / "a", patient=r"case-(\d)")
    ] == [
        (MOTT, "case-3", "3"),
        (11, "case-3", "3"),
        (None, "case-4", "4"),
    ]
    put("b/Speckled/1.png"), put("b/Golgi/more/2.png"), put("b/3.png")
    assert [cell.name for cell in read(tmp_path / "b")] == [None, "Golgi", "Speckled"]
    put("b/review.xml", '<cells><cell class="golgi" image="3.png"/></cells>')
    assert [cell.name for cell in read(tmp_path / "b")] == ["Golgi", "Golgi", "Speckled"]


def test_a_folder_of_databases_means_those(put, tmp_path):
    put("db.xml", NATIVE), put("images/unlisted.jpg"), put("figures/plot.png"), put("loose.png")
    assert set(labels(tmp_path)) == {"é, a.jpg", "b.jpg"}


def test_an_archive_of_slide_folders_each_with_its_database(put, tmp_path):
    for slide in ("s1", "s2"):
        put(f"archive/{slide}/db.xml", f'<cells><cell class="3" image="i/{slide}.jpg"/></cells>')
        put(f"archive/{slide}/i/{slide}.jpg")
    assert labels(tmp_path / "archive") == {"s1.jpg": 3, "s2.jpg": 3}


def test_two_names_with_one_number_are_refused(put, tmp_path):
    assert parse_class("plumless").number == parse_class("buckeroo").number
    put("t/plumless/1.jpg"), put("t/buckeroo/2.jpg")
    with pytest.raises(CellmorphError, match="rename one"):
        read(tmp_path / "t")


def test_pbc_as_a_tree_has_the_labels_of_its_xml(data):
    assert labels(data / "pbc/test") == labels(data / "pbc/test-xml")


@pytest.mark.parametrize(
    "listing",
    [
        b"a.jpg\nb c.jpg",
        b"\na.jpg\n \t\n\nb c.jpg\n  \n",
        b"a.jpg\r\n\r\nb c.jpg\r\n",
        b"a.jpg\rb c.jpg\r",
        b"a.jpg  \r\nb c.jpg\t\xc2\xa0\n",
        b"\xef\xbb\xbfa.jpg\n\xef\xbb\xbf\n\xef\xbb\xbfb c.jpg\n",
        b"a.jpg\0b c.jpg\0",
    ],
)
def test_a_path_list_as_people_save_it(listing, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(listing)))
    assert Databases(["first ", "-"]).paths() == ["first ", "a.jpg", "b c.jpg"]


def test_a_listed_name_may_really_end_in_a_space(put, monkeypatch):
    folder = str(put("slide /c.jpg").parent)
    put("slide/d.jpg")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{folder}\n".encode())))
    assert list(labels("-")) == ["c.jpg"]


def test_a_review_hides_no_tree_and_overrides_the_database_that_it_was_made_of(put, tmp_path):
    put("own/typeA/1.png"), put("own/typeA/2.png"), put("own/typeB/3.png")
    moved = '<cell class="21" review="moved" previous="typeA" image="typeA/1.png"/>'
    put("own/review.xml", f'<cells>{moved}<cell previous="typeA" image="typeA/2.png"/></cells>')
    assert [cell.name for cell in read(tmp_path / "own")] == ["artefact", "typeA", "typeB"]
    put("own/db.xml", '<cells><cell class="2" image="typeA/1.png"/></cells>')
    assert labels(tmp_path / "own")["1.png"] == 21
    put("own/second.xml", f"<cells>{moved.replace('21', '24')}</cells>")
    assert labels(tmp_path / "own")["1.png"] is None


def test_a_box_in_an_export_keeps_its_slide_and_patient(export, put):
    box = '<box left="0" top="0" width="9" height="9"/>'
    image = "Patient_8/2021-03-04/Signed slides/ig/MY_1.jpg"
    [cell] = read(put("export/db.xml", f'<cells><cell image="{image}">{box}</cell></cells>'))
    assert (cell.patient, cell.slide) == ("Patient_8", f"{export}/Patient_8/2021-03-04")


def test_an_accession_number_may_have_letters(put, tmp_path):
    for slide in ("Patient_9/A21-00345", "Patient_9/A21-00346", "lab 2/P17"):
        put(f"t/{slide}/Unsigned slides/1.jpg")
    assert [cell.patient for cell in read(tmp_path / "t")] == ["Patient_9", "Patient_9", "P17"]


def test_a_mistyped_mapping_is_not_passed_over(put, tmp_path, caplog):
    put("export.xml", "<Order><Object><File>images/b.jpg</File></Object></Order>")
    with pytest.raises(CellmorphError, match="'cell' matches nothing"):
        read(tmp_path, mapping=put("lab.toml", 'cell = "//Objekt"\nimage = "File"'))
    read(tmp_path, mapping=put("lab.toml", 'cell = "//Object"\nimage = "File"\nclass = "@Kind"'))
    assert "'class' matches nothing in any cell" in caplog.text


@pytest.mark.parametrize(("text", "found"), [("", 1), ("<camera><gain>", 1), (NATIVE[:-20], 0)])
def test_broken_xml_hides_its_folder_only_if_it_was_the_database(put, tmp_path, text, found):
    put("flat/a.jpg"), put("flat/broken.xml", text)
    assert len(read(tmp_path / "flat", tmp_path / "images")) == 2 + found


def test_clutter_that_a_glob_matches_is_no_cell(put, caplog):
    assert len(read(put("a.jpg"), put("Thumbs.db"), put("._a.jpg"))) == 1
    assert not caplog.records
