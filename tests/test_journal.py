import errno
import re
import shutil
import zlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from landscapes import outcome_of, smooth

from benchmarks.common.virtual import run_virtually
from nsganet.driver import Optimizer, read_history
from nsganet.driver.evolution.nsga2 import Evolution
from nsganet.driver.storage.journal import Journal
from nsganet.driver.storage.run_folder import JOURNAL, locked
from nsganet.genome import InputError

HEADER = Optimizer(population=10, offspring=4, overlap=1, evaluations=22, retrain=0.25).history.header


def finish(folder, workers=3):
    """Returns the run's history and the ids that had to be trained."""
    trained = []

    def score(candidate):
        trained.append(candidate.id)
        return smooth(candidate), 1 + candidate.id % 3

    with locked(folder) as run:
        run_virtually(Evolution(run.open_journal(HEADER)), workers, score)
    return read_history(folder), trained


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return outcome_of(finish(folder)[0]), (folder / JOURNAL).read_bytes()


@settings(max_examples=30)
@given(data=st.data())
def test_a_journal_cut_at_any_byte_resumes_to_the_same_run(whole, tmp_path_factory, data):
    expected, journal = whole
    line_ends = [index for index, byte in enumerate(journal) if byte == ord("\n")]
    near_an_end = st.builds(sum, st.tuples(st.sampled_from(line_ends), st.integers(-1, 2)))
    cut = data.draw(st.integers(0, len(journal)) | near_an_end)
    folder = tmp_path_factory.mktemp("cut")
    (folder / JOURNAL).write_bytes(journal[:cut])
    history, trained = finish(folder, workers=data.draw(st.integers(1, 4)))
    assert outcome_of(history) == expected
    saved = sum(b'"result"' in line and line.endswith(b"}") for line in journal[:cut].split(b"\n"))
    assert len(trained) == 22 - saved


@settings(max_examples=60)
@given(data=st.data())
def test_damage_in_the_middle_is_reported_with_its_line(whole, tmp_path_factory, data):
    journal = bytearray(whole[1])
    position = data.draw(st.integers(30, journal.rindex(b"\n", 0, -1)))
    line = journal.count(b"\n", 0, position) + 1
    journal[position] ^= 1
    folder = tmp_path_factory.mktemp("damaged")
    (folder / JOURNAL).write_bytes(journal)
    with pytest.raises(InputError, match=f"damaged at line {line}:"):
        finish(folder)
    assert (folder / JOURNAL).read_bytes() == journal


def test_a_repeated_line_is_damage_too(whole, tmp_path):
    lines = whole[1].splitlines(keepends=True)
    (tmp_path / JOURNAL).write_bytes(b"".join(lines[:6] + lines[5:]))
    with pytest.raises(InputError, match="line 7"):
        read_history(tmp_path)


def test_windows_line_ends_and_zeros_after_a_power_cut(whole, tmp_path):
    lines = whole[1].splitlines()
    (tmp_path / JOURNAL).write_bytes(b"\r\n".join(lines[:12]) + b"\r\n" + bytes(300))
    assert outcome_of(finish(tmp_path)[0]) == whole[0]


def test_a_later_format_is_refused(whole, tmp_path):
    (tmp_path / JOURNAL).write_bytes(whole[1].replace(b'"format":2', b'"format":99', 1))
    with pytest.raises(InputError, match="format 99"):
        read_history(tmp_path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (rb'"event":"population"', b'"event":"migration"'),
        (rb'"elapsed"', b'"joules":3,"elapsed"'),
        (rb'"genome":\[\d', b'"genome":[77'),
        (rb'"max_pool_3x3"', b'"attention"'),
    ],
)
def test_what_a_newer_release_wrote_is_not_called_damage(old, new, whole, tmp_path):
    bodies = [re.sub(old, new, line.rpartition(b',"crc"')[0]) for line in whole[1].splitlines()]
    (tmp_path / JOURNAL).write_bytes(b"".join(b'%s,"crc":"%08x"}\n' % (body, zlib.crc32(body)) for body in bodies))
    with pytest.raises(InputError, match="newer release: upgrade") as refusal:
        read_history(tmp_path)
    assert "damaged" not in str(refusal.value)


def test_a_failed_write_leaves_no_part_of_its_line(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    journal = Journal(tmp_path / JOURNAL, 0)
    journal.append(HEADER)
    before = (tmp_path / JOURNAL).read_bytes()
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        journal.append(HEADER)
    assert (tmp_path / JOURNAL).read_bytes() == before


def test_a_stored_run_of_format_1_opens_whole_and_goes_on(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "data" / "run-format-1", tmp_path / "run")
    history = read_history(folder)
    assert (len(history.results), history.total, history.header.data.class_names[-1]) == (30, 30, "9")
    stored = (folder / "front.csv").read_text().splitlines()[1:]
    assert [(str(m.id), str(m.error)) for m in history.front()] == [tuple(row.split(",")[0:3:2]) for row in stored]
    optimizer = Evolution(history)
    assert min(candidate.id for candidate in optimizer.breed()) >= 30
