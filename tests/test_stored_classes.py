from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import TABLE, known_class, own_number, parse_class
from cellmorph_cli.cells.stored_classes import model_numbers, renumbered
from cellmorph_cli.cells.xml_writing import class_attribute

STORED = {own_number(name): name for name in ("RBC", "Hairy cells", "lymphoblast", "pc", "Mott")}


def test_no_spelling_belongs_to_two_classes():
    for entry in TABLE:
        for name in (entry.name, *entry.spellings, *entry.prefixes, *entry.codes):
            assert known_class(name) == entry


def test_stored_cells_get_the_classes_that_the_table_has_gained():
    cells = [Cell("a", label=n, name=name) for n, name in (*STORED.items(), (None, None))]
    assert [(cell.label, cell.name) for cell in renumbered(cells)] == [
        (106, "red cell"), (107, "hairy cell"), (11, "blast"),
        (own_number("pc"), "pc"), (own_number("Mott"), "Mott"), (None, None),
    ]  # fmt: skip


def test_new_cells_get_a_stored_models_numbers():
    merge = model_numbers(STORED | {11: "blast"})
    assert merge == {106: own_number("RBC"), 107: own_number("Hairy cells")}


def test_a_stored_models_class_is_written_so_that_it_reads_back():
    assert parse_class(class_attribute(own_number("RBC"), "RBC")).number == 106
    assert parse_class(class_attribute(own_number("pc"), "pc")).number == own_number("pc")
