"""What someone who knows Linux's perf will type: it works, or the refusal names the way out."""

import re

import pytest
from harness import ROOT, bareperf, folded, info
from measuring import share, stat_rows
from wiring import Board, Cable


def test_each_d_adds_perfs_cache_events():
    def events(*options):
        return [row[2] for row in stat_rows(*options, "true")]

    first = ["L1-dcache-loads", "L1-dcache-load-misses", "LLC-loads", "LLC-load-misses"]
    assert events("-d") == events() + first
    twice = events("-B", "-e", "cs", "-dd")
    assert twice[:5] == ["cs", *first] and len(twice) == 11 and "iTLB-load-misses" in twice
    assert events("-e", "cs", "-dddd") == twice + [
        "L1-dcache-prefetches",
        "L1-dcache-prefetch-misses",
    ]


def test_d_counts_the_loads_of_a_pointer_chase():
    def loads(steps):
        return int(stat_rows("-e", "cs", "-d", "chase", 64, steps)[1][0])

    assert loads(900000) - loads(100000) == pytest.approx(800000, rel=0.01)


def test_the_highest_rate_is_100000_a_second(tmp_path):
    # 10 million instructions take 10 ms.
    bareperf("record", "-F", "max", "-e", "cpu-clock", "steady", 10, cwd=tmp_path)
    assert info(tmp_path / "bareperf.data")["samples"] == pytest.approx(1000, rel=0.1)


def test_on_a_serial_line_the_highest_rate_is_what_it_carries(tmp_path):
    options = ["-e", "cpu-clock", "-F", "max", "--duration", 0.1]
    with Board() as board, Cable(board.uart, baud=115200) as cable:
        done = bareperf("record", "--target", f"serial:{cable.device}", *options, cwd=tmp_path)
    # 11,520 bytes a second, and about 7 for a sample.
    assert 400 < int(re.search(r"-F is (\d+)", done.stderr)[1]) < 11520 / 7


def test_a_ring_may_be_given_in_pages(tmp_path):
    def kept(size):
        bareperf("record", "--overwrite", "-m", size, "-c", 2000, "steady", 20, cwd=tmp_path)
        return info(tmp_path / "bareperf.data")["samples"]

    assert kept(2) == kept("8K") == kept(8192) < kept(4)


@pytest.mark.parametrize("method", ["fp", "dwarf", "dwarf,16384", "lbr"])
def test_every_call_graph_gives_chains_and_says_how(tmp_path, method):
    done = bareperf("record", "--call-graph", method, "-c", 20011, "split", 5, cwd=tmp_path)
    assert share(folded(tmp_path / "bareperf.data"), "path_a;leaf") == pytest.approx(50, abs=3)
    assert ("frame pointers" in done.stderr) == (method != "fp")


@pytest.mark.parametrize("model, by_ibs", [("zen4", True), ("skylake", False)])
def test_capital_p_takes_ibs_where_there_is_any(tmp_path, model, by_ibs):
    options = ["--cpu-model", model, "-e", "cycles:P", "-d", "-RTPNW", "--sample-cpu"]
    done = bareperf("record", *options, "steady", 5, cwd=tmp_path)
    samples = bareperf("script", "--json", cwd=tmp_path).stdout
    assert '"cycles:P"' in samples and ('"ibs_op"' in samples) == by_ibs
    assert ("no data addresses" in done.stderr) != by_ibs


def test_a_run_too_short_for_the_rate_says_what_to_do(tmp_path):
    assert "--exact" in bareperf("record", "true", cwd=tmp_path).stderr
    assert "--exact" not in bareperf("record", "steady", 30, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    "line, message",
    [
        ("stat -a sleep 1", "give --duration"),
        ("record -g make run", "give --vm"),
        ("record --call-graph fp,32 true", "give -g"),
        ("record --exact -F max true", "has no -F"),
        ("stat --per true", "--per-thread or --per-cpu"),
        ("mem record true", "report --mem"),
        ("tpo", "did you mean top?"),
        ("ftrace", "see bareperf --help"),
        ("lock", "see bareperf --help"),
        ("report --gnu", "see bareperf report --help"),
    ],
)
def test_a_refusal_names_the_way_out(tmp_path, line, message):
    assert message in bareperf(*line.split(), cwd=tmp_path, status=2).stderr


def test_no_advice_stands_for_an_option_that_exists(tmp_path):
    source = (ROOT / "host/cli/perf_words.c").read_text()
    rows = re.findall(r'\{"?([\w ]+)"?,\s+"(-[^"]+)"', source)
    assert len(rows) > 20
    for commands, spellings in rows:
        for command in commands.replace("MEASURING", "stat record top").split():
            for spelling in spellings.split():
                done = bareperf(command, spelling, cwd=tmp_path, status=2)
                assert f"{command} has no {spelling} here (" in done.stderr
