"""A matrix with a line for each feature, and a second file with a row for each sample."""

import io
import json

import pandas as pd
import pytest

COUNTS = "miRNA,Length,S1,S2,S3,S4\nmir-1,22,10,0,7,3\nAGE,21,5,6,90,8\n"
SHEET = "condition,run,age\nwell,S3,50\nill,S1,61\nill,S4,72\nwell,S2,43\n"
CLASSES = ["ill", "well", "well", "ill"]


@pytest.fixture
def joined(read, tmp_path):
    def save_and_read(sheet=SHEET, counts=COUNTS, **options):
        path = tmp_path / "samples.csv"
        path.write_bytes(sheet.encode() if isinstance(sheet, str) else sheet)
        return read(counts, **{"samples": path, "transpose": True, "target": "condition"} | options)

    return save_and_read


def as_workbook(text):
    pd.read_csv(io.StringIO(text)).to_excel(buffer := io.BytesIO(), index=False)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "sheet",
    [SHEET, SHEET.replace(",", "\t").lower(), "Study 7\n\n" + SHEET, as_workbook(SHEET)],
    ids=["clean", "tabs in lower case", "title", "workbook"],
)
def test_the_samples_are_matched_by_name(joined, sheet):
    table = joined(sheet)
    assert table.X.to_dict("list") == {"mir-1": [10, 0, 7, 3], "AGE": [5, 6, 90, 8]}
    assert table.y.tolist() == CLASSES
    assert table.identifiers["miRNA"].tolist() == ["S1", "S2", "S3", "S4"]
    assert joined(sheet, features=["age"]).X["age"].tolist() == [61, 43, 50, 72]
    json.dumps(table.options)


def test_names_may_be_numbers_that_lost_their_zeros(joined):
    table = joined(SHEET.replace("S", "7"), COUNTS.replace("S", "007"))
    assert (list(table.X), table.y.tolist()) == (["mir-1", "AGE"], CLASSES)


def test_samples_in_rows(joined):
    table = joined(counts="p,tube\n1.5,S4\n2,S3\n", transpose=None)
    assert (table.X.to_dict("list"), table.y.tolist()) == ({"p": [1.5, 2]}, ["ill", "well"])
    assert "without features: 'S1', 'S2'" in table.notes[0]


@pytest.mark.parametrize(
    ("sheet", "options", "message"),
    [
        (SHEET.replace("S2", "S.2"), {}, "Not listed: 'S2'. Listed, but without features: 'S.2'"),
        (SHEET + "ill,S2,43\n", {"skip_unlabelled": True}, "Listed twice: 'S2'"),
        (SHEET.replace("S", "T"), {}, "samples.csv cannot be joined.*'S1', 'S2'"),
        ("condition\nill\nwell\nwell\nill\n", {}, "No column lists the samples"),
        (SHEET, {"counts": "S4,S1,S2,S3,gene\n1,2,3,4,g\n5,6,7,8,h\n"}, "'S4' stands where"),
        (SHEET, {"transpose": None}, "give transpose=True"),
        (SHEET.replace("ill,S4", ",S4"), {}, "'condition', line 4 of samples.csv"),
        (SHEET.replace("age", "AGE"), {"target": "AGE"}, r"Several columns.*'AGE \(2\)'"),
    ],
)
def test_what_does_not_match_is_named(joined, sheet, options, message):
    with pytest.raises(ValueError, match=message):
        joined(sheet, **options)


def test_unlisted_samples_can_be_left_out(joined):
    table = joined(SHEET.replace("well,S2,43\n", ""), skip_unlabelled=True)
    assert (table.X["mir-1"].tolist(), table.y.tolist()) == ([10, 7, 3], ["ill", "well", "ill"])


def test_each_file_has_its_own_decimal_mark(joined):
    sheet = SHEET.replace(",", ";").replace("50", "50,5")
    table = joined(sheet, "gene,S1,S2,S3,S4\ng,1.234,2.345,3.456,4.567\n", features=["age"])
    assert table.X.iloc[2].tolist() == [3.456, 50.5]


def test_subjects_in_the_sheet_are_noticed_under_any_name(joined):
    counts = pd.DataFrame([[i**2 % 17 for i in range(60)]], index=["g"]).add_prefix("S").to_csv()
    rows = (f"S{i},{(i // 3) ** 3 % 101 * 37},{i // 3 % 2}\n" for i in reversed(range(60)))
    sheet = "run,Tier,condition\n" + "".join(rows)
    assert joined(sheet, counts).subject_columns == ["Tier"]
    assert joined(sheet, counts, groups="Tier").groups.nunique() == 20
