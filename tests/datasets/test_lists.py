import csv
import io
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actionrec.datasets.lists import read_list
from actionrec.datasets.loading import load_dataset
from actionrec.errors import ActionrecError
from actionrec.settings.schema import Data

CLEAN = "path,label,subject,split,start,end\na/x.avi,NA,007,train,1.5,65\nb/é.avi,café,1,test,,\n"
SEEDED = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def clips(folder, content):
    (folder / "list.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_list(folder / "list.csv")


def test_values_stay_as_typed(tmp_path):
    first, second = clips(tmp_path, CLEAN)
    assert (first.source, first.label, first.subject) == (str(tmp_path / "a/x.avi"), "NA", "007")
    assert (first.roles, first.start, first.end) == ("1", 1.5, 65)
    assert (second.label, second.subject, second.roles, second.end) == ("café", "1", "2", math.inf)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace("1.5", '"1,5"').replace("65", "1:05"),
        CLEAN.replace("65", "0:01:05.0").replace("train", "Train "),
        CLEAN.replace("65", "6.5E+01").replace("1.5", '"0,001.5"'),
        CLEAN.replace("/", "\\").replace(",", ", "),
        "Paths of my clips,,,\n\n" + CLEAN.replace("\nb", "\n,,,,,\n\nb") + ",,,\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "End (s),Notes,PATH,Split,Label,Start,Subject\n"
        '65,"two\nlines",a/x.avi,train,NA,1.5,007\n,,b/é.avi,test,café,,1',
    ],
)
def test_spreadsheet_forms_give_the_same_clips(tmp_path, content):
    assert clips(tmp_path, content) == clips(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,label\na.avi,x", "no header with a 'path'"),
        ("path,split\na.avi,train\n./a.avi,test", "lines 2 and 3.*both train and test"),
        ("path,split,start\na.avi,train,\na.avi,test,5", "both train and test"),
        ("path,label\na.avi,x\na.avi,y", "listed twice"),
        ("path,split\na.avi,maybe", "line 2.*'maybe'"),
        ("path,split\na.avi,test\nb.avi,", "line 3.*blank"),
        ("path,start\n\na.avi,1,5", "line 3.*more cells"),
        ("path,start\na.avi,1:75", "'1:75' is not a time"),
        ("path,start,end\na.avi,5,2", "no later than it starts"),
        ("path,label\n,x", "no usable path"),
        ('path,label\na.avi,"x\nb.avi,y\n', "line 2.*quotation mark"),
        ('path,notes\na.avi,"x\nb.avi,y\n', "line 2.*quotation mark"),
        ("path,label,label\na.avi,x,y", "two 'label'"),
    ],
)
def test_an_ambiguous_list_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(ActionrecError, match=message):
        clips(tmp_path, content)


def test_names_are_local_files_and_ids_stay_inside_the_stage_folder(tmp_path):
    (tmp_path / "l.csv").write_text(
        "path\nhttp://localhost/a.avi\npipe:0\n../../up.avi\n#b.avi\nindex.avi"
    )
    found = load_dataset([tmp_path / "l.csv"], Data()).clips
    assert len(found) == 5
    assert all(
        c.source.startswith("/") and ".." not in c.id and c.id[0] != "/" and c.id != "index"
        for c in found
    )


NAMES = st.text("abcXé01 #-()[]!&;+~@,'\"=", min_size=1, max_size=8).map(str.strip).filter(bool)


@SEEDED
@given(
    st.dictionaries(NAMES, NAMES, min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_no_row_is_lost_or_changed(tmp_path_factory, labels, delimiter, encoding, quoting):
    text, rows = io.StringIO(), [(label, f"{name}.avi") for name, label in labels.items()]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("label", "path"), *rows])
    found = clips(tmp_path_factory.getbasetemp(), text.getvalue().encode(encoding))
    assert [(clip.label, clip.id) for clip in found] == rows


@SEEDED
@given(
    st.binary(max_size=6) | st.sampled_from([b'"', b"\n", b",", b"/..", b"\0"]),
    st.integers(0, len(CLEAN)),
)
def test_damage_gives_every_row_or_a_message(tmp_path_factory, junk, at):
    content = CLEAN.encode()
    try:
        found = clips(tmp_path_factory.getbasetemp(), content[:at] + junk + content[at:])
    except ActionrecError as error:
        assert "list.csv, line" in str(error)
    else:
        assert len(found) >= 2
