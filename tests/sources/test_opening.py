import pytest

from streamprc import InputError
from streamprc._sources import opening
from streamprc._sources.files import Files
from streamprc._sources.opening import local_files, open_source, survey, title
from streamprc._sources.source import Request
from tests.sources.reading import Following, ids_in, rows, values, whole, write


def test_a_batch_names_its_address_and_its_file(tmp_path):
    one, other = write(tmp_path / "a/1.jsonl", rows(0, 2)), write(tmp_path / "b.jsonl", rows(2, 2))
    addresses = [str(tmp_path / "a"), str(tmp_path / "b*")]
    (following := Following(*addresses)).read()
    for batches in whole(*addresses)[0], following.batches:
        named = {batch.address: batch.rows.origin.name for batch in batches}
        assert named == {addresses[0]: str(one), addresses[1]: str(other)}
    assert local_files([*addresses, "-", str(tmp_path / "none*")]) == [str(one), str(other)]
    assert title([*addresses, "-"]) == "a, b*, standard input"


def test_only_a_followed_source_goes_on_past_a_bad_line(tmp_path):
    write(tmp_path / "1.jsonl", rows(0, 2) + "oops\n" + rows(2, 1))
    write(tmp_path / "2.jsonl", rows(3, 1))
    batches, _ = whole(tmp_path)
    assert (ids_in(batches), [bad.line for bad in batches[-1].bad]) == ([0, 1], [3])
    assert sorted(Following(tmp_path).read()) == [0, 1, 2, 3]


def test_logs_that_are_all_empty_are_refused(tmp_path):
    with pytest.raises(InputError, match="there is nothing in it"):
        whole(write(tmp_path / "a.csv", ""))


def test_a_bad_line_keeps_its_number_across_a_restart(tmp_path):
    log = write(tmp_path / "a.jsonl", rows(7, 1) + "oops\n")
    (following := Following(log, id=(), in_order=True)).read()
    following.restart()
    write(log, rows(8, 1), mode="ab")
    assert following.read() == [0, 2]


def test_a_survey_finds_the_row_that_explains_a_refusal(tmp_path):
    first = write(tmp_path / "1.csv", "y_true,y_pred\n1,0.5\n")
    later = write(tmp_path / "2.csv", "y_true,y_pred\n0.5,0.5\n")
    read = values(id=(), pred="y_pred")
    assert open_source([str(first)], read, follow=False).read().bad
    assert not survey([str(first)], read)
    assert survey([str(first), str(later)], read)


def test_another_kind_of_source_mixes_with_files(tmp_path, monkeypatch):
    def open_other(request):
        paths = [address.removeprefix("other://") for address in request.addresses]
        return Files(Request(paths, request.values, request.spared))

    monkeypatch.setitem(opening._KINDS, "other", opening._Kind(open_other, list, str))
    other, own = write(tmp_path / "a", rows(0, 2)), write(tmp_path / "b", rows(2, 2))
    assert ids_in(whole(f"other://{other}", own)[0]) == [0, 1, 2, 3]
    assert local_files([f"other://{other}", str(own)]) == [str(own)]
