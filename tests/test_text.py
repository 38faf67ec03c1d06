import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import genomes

from nsganet.genome import InputError, decode, encode, read_architecture
from nsganet.genome.published import PUBLISHED
from nsganet.genome.text import read_architectures

GENES = (7, 0, 6, 1, 2, 2, 3, 0, 0, 1, 8, 0, 1, 0, 5, 1)
NORMAL = "('sep_conv_7x7', 0), ('dil_conv_5x5', 1), ('skip_connect', 2), ('sep_conv_3x3', 0)"
REDUCE = "('max_pool_3x3', 1), ('conv_7x1_1x7', 0), ('avg_pool_3x3', 0), ('dil_conv_3x3', 1)"
FLAT = f"Genotype(normal=[{NORMAL}], normal_concat=[3], reduce=[{REDUCE}], reduce_concat=[2, 3])"
LOGGED_GENOME = (
    "Genome = [[[array([7, 0]), array([6, 1])], [array([2, 2]), array([3, 0])]], "
    "[[array([0, 1]), array([8, 0])], [array([1, 0]), array([5, 1])]]]"
)


@pytest.mark.parametrize(
    "text",
    [
        " ".join(map(str, GENES)),
        str(list(GENES)),
        str(np.array(GENES)),
        repr(np.array(GENES)),
        f"genes = {GENES}  # 2 blocks",
        FLAT,
        FLAT.replace("'", '"').replace("[2, 3]", "range(2, 4)").replace("[3]", "list(range(3, 4))"),
        f"# best (so far\nBEST_2 = Genotype(\n  normal=({NORMAL},),  # it's\n\treduce=[{REDUCE}],\n  x=f(),\n)",
        f"Genotype([{NORMAL}], [3], [{REDUCE}], (2, 3))",
        FLAT.replace("[('", "[[('").replace(")], ", ")]], ").replace("1), ('skip", "1)], [('skip"),
        "05/01 10:02:11 AM Architecture = " + FLAT.replace(", 0)", ", np.int64(0))"),
        "2019-05-01 10:02:11,532 " + LOGGED_GENOME,
        f"from collections import namedtuple\nGenotype = namedtuple('Genotype', 'normal reduce')\nBEST = {FLAT}",
    ],
)
def test_ways_of_writing_one_architecture(text, tmp_path):
    (tmp_path / "arch.txt").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() + b"\r\n")
    assert encode(read_architecture(text)) == encode(read_architecture(tmp_path / "arch.txt")) == GENES


def test_a_log_gives_each_network_once_and_is_not_one_architecture():
    log = f"10:02 {LOGGED_GENOME}\n10:02 Architecture = {FLAT}\n10:03 valid_acc 81.2\n"
    log += f"10:04 Architecture = {PUBLISHED['darts']}"
    assert read_architectures(log) == [decode(GENES), PUBLISHED["darts"]]
    with pytest.raises(InputError, match="holds 2 architectures"):
        read_architecture(log)


@given(genomes())
def test_printed_genotypes_read_back(genome):
    assert read_architecture(str(decode(genome))) == read_architecture(np.array(genome)) == decode(genome)


def test_published_names_and_none():
    assert encode(read_architecture("NSGANet")) is not None
    assert encode(read_architecture("darts")) is None
    assert read_architecture(FLAT.replace("sep_conv_7x7", "none")).normal.branches[0] == ("none", 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0 1", "has 3"),
        ("9 0 1 1 1 0 1 1", "gene 1 of 8 is 9"),
        ("1 0 1 1 1 0 1 2", "gene 8 of 8 is 2"),
        ("1 0 -1 1 1 0 1 1", "gene 3 of 8 is -1"),
        ("1 0 1.5 1 1 0 1 1", "gene 3 is '1.5'"),
        (FLAT.replace("skip_connect", "conv_9x9"), "normal branch 3 .* 'conv_9x9'"),
        (FLAT.replace("('max_pool_3x3', 1)", "('max_pool_3x3', 2)"), "reduce branch 1 reads state 2"),
        (FLAT.replace("[2, 3]", "range(2, 99999999999)"), "reduce_concat"),
        (FLAT.replace("[3]", "__import__('os').getcwd()"), "normal_concat holds"),
        (FLAT[:-1], "never closed"),
        ("resnet", "no architecture in 'resnet'"),
        ("", "no architecture"),
    ],
)
def test_what_is_outside_the_space_is_named(text, message):
    with pytest.raises(InputError, match=message):
        read_architecture(text)


@given(st.integers(0, len(FLAT)), st.integers(0, 9), st.text("()[],='0-9a #\n\\", max_size=3))
def test_a_typo_gives_an_architecture_or_a_message(position, deleted, typed):
    try:
        genotype = read_architecture(FLAT[:position] + typed + FLAT[position + deleted :])
    except InputError as error:
        assert str(error)
    else:
        assert read_architecture(str(genotype)) == genotype


def test_a_name_picks_one_from_a_file_and_a_fault_names_its_entry(tmp_path):
    weighted = FLAT.replace(", 0)", ", 0, 0.4)").replace(", 1)", ", 1, 0.3)").replace(", 2)", ", 2, 0.2)")
    path = tmp_path / "genotypes.py"
    path.write_text(f"V1 = {FLAT}\nV2 = {PUBLISHED['darts']}\nWEIGHTED = {weighted}\nBEST = V2  # so far\n")
    assert read_architecture(f"{path}:V1") == decode(GENES)
    assert read_architecture(f"{path}:BEST") == PUBLISHED["darts"]
    for source, message in [(path, "WEIGHTED: normal has three fields"), (f"{path}:V3", "it has V1, V2, WEIGHTED")]:
        with pytest.raises(InputError, match=message):
            read_architecture(source)
