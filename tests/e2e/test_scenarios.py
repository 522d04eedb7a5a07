"""Scenarios, and the soak that one of them is."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, fauxfab

EXAMPLES = sorted((ROOT / "examples").glob("*.yaml"))
SOAK_FAULTS = int(os.environ.get("FAUXFAB_SOAK_FAULTS", 500))


@pytest.fixture
def play(tmp_path):
    def run(text, options="", status=0, encoding="utf-8"):
        (tmp_path / "day.yaml").write_bytes(text.encode(encoding))
        return fauxfab(f"play day.yaml {options}", status, cwd=tmp_path)
    return run


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_examples(example):
    assert fauxfab(["play", "--quiet", example]).stdout == ""


def test_soak(up, tmp_path):
    """The faults of chaos.yaml, in two halves. The second must not need more memory."""
    text = (ROOT / "examples/chaos.yaml").read_text()
    topology, options = re.search(r"fabric: (\S+) (.*)", text).groups()
    shutil.copy(ROOT / "examples/chaos.conf", tmp_path)
    fabric = up(topology, options)
    (tmp_path / "soak.yaml").write_text(re.sub("fabric: .*", "", text).replace(
        "repeat: 5\n", "repeat: 25\n").replace("repeat: 10\n", f"repeat: {SOAK_FAULTS // 50}\n"))
    sizes = []
    for seed in (1, 2):
        fabric.cli(f"play soak.yaml --quiet --seed {seed}", timeout=60 + SOAK_FAULTS)
        fabric.cli("traffic stop all")
        status = Path(f"/proc/{fabric.json('status')['pid']}/status").read_text()
        sizes.append(sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", status))))
    print(sizes, "kB")
    assert sizes[1] < sizes[0] * 1.05 + 1500


def test_times_and_repeats_on_a_paused_clock(play):
    log = play("""
        fabric: star:2
        steps:
          - clock pause
          - traffic start --from host1 --to host2 --rate 8Gb/s
          - at: 1h
            repeat: 3
            every: 10min
            steps:
              - {at: 30s, do: counter add host1 symbol_error 1}
          - wait: 1h
          - {do: traffic list, expect: 8.43 TB}
        """).stdout
    assert re.findall(r"\[(.{8}).*counter add", log) == ["01:00:30", "01:10:30", "01:20:30"]


def test_times_on_a_running_clock(play):
    log = play("[{at: 300ms, do: link down host1}]", "star:2").stdout
    assert float(re.search(r"00:00:([\d.]+)", log)[1]) >= 0.3


def test_a_seed_replays_the_picks(play):
    def picks(seed):
        return re.findall(r"\] (.*)", play(
            "- {repeat: 20, pick: {a: host, b: host}, do: traffic start --from $a --to $b}",
            f"fattree:100 --seed {seed}").stdout)
    assert picks(1) == picks(1) != picks(2)


def test_each_kind_of_pick(play):
    kinds = {"host": r"host\d", "leaf": r"leaf\d", "spine": r"spine\d", "trunk": r"leaf\d:[5-8]",
             "host-link": r"leaf\d:[1-4]", "free-port": r"spine\d:[78]"}
    for kind, pattern in kinds.items():
        log = play(f"- {{repeat: 5, pick: {{x: {kind}}}, run: echo =$x}}", "fattree:12,radix=8")
        assert len(re.findall(f"(?m)^={pattern}", log.stdout)) == 5


def test_picked_names_stay_text(play, tmp_path):
    (tmp_path / "net").write_text(
        """Switch 2 "s" # "it's $(touch x); `a b`"\n[1] "h"\nCa 1 "h"\n""")
    log = play("""
        - pick: {box: switch}
          steps: [node off $box, {run: 'echo "=$box"', expect: =$box}]
        """, "net").stdout
    assert "=it's $(touch x); `a b`" in log and not (tmp_path / "x").exists()


@pytest.mark.parametrize("step, message", [
    ("run: ibstat nothing", "exited with"), ("{run: echo a, expect: b}", 'lacks "b"'),
    ("{run: 'true', fails: true}", "should have failed"), ("trace host1 host2", "trace failed"),
    ("{run: sleep 100, within: 1s}", "exited with 124"),
    ("{run: 'false', within: 50ms}", "exited with 1"), ("traffic stop 9", "no flow 9"),
])
def test_a_failing_step_ends_it(play, tmp_path, step, message):
    done = play(f"- link down host2\n- {step}\n- run: touch after", "star:2", 1)
    assert "day.yaml:2: " in done.stderr and message in done.stderr
    assert not (tmp_path / "after").exists()


def test_a_step_is_tried_again(play):
    play("""
        - link flap host2 --down 200ms --count 1
        - {run: ibstat, host: host2, expect: "State: Active", within: 20s}
        """, "star:2")


@pytest.mark.parametrize("step, message", [
    ("link dwon host1", 'no command "dwon"'), ("link down host99", "no node is called"),
    ("link lossy host1 200", "0 to 100"), ("link down", "needs PORT"), ("exec", "cannot do"),
    ("traffic start --from host1 --to host2 --rate 5", "unit"), ("link down $x", r"picked as \$x"),
    ("link flap host1 --often", "--often"), ("link down 'host1", "not closed"),
    ("{wiat: 1s}", 'no key "wiat"'), ("{wait: 5}", "with a unit"), ("{at: 1s}", "earlier time"),
    ("{run: 'true', host: nobody}", "no host is called"), ("{do: mend, run: ls}", "one thing"),
    ("{do: mend, do: mend}", "twice"), ("{pick: {x: cabel}, do: mend}", "free-port"),
    ("{pick: {x: [host1, hots2]}, do: link down $x}", "hots2"), ("{repeat: 2}", "needs one of"),
    ("{repeat: 0, one-of: [mend, node off x]}", "no node is called"), ("a: b: c", "mapping"),
    ("&me {steps: [*me]}", "hold themselves"), ("[" * 100000, "levels"),
], ids=lambda value: value[:30])
def test_all_is_checked_first(play, tmp_path, step, message):
    done = play(f"- {{at: 2s, run: touch before}}\n- {step}\n", "star:2", 2)
    assert re.search(f"day.yaml:2: .*{message}", done.stderr)
    assert not (tmp_path / "before").exists()


def test_a_check_changes_nothing(up, tmp_path):
    fabric = up("fattree:32,radix=8")
    text = re.sub("fabric: .*", "", "".join(path.read_text().partition("steps:")[2]
                                            for path in EXAMPLES if "rail" not in path.name))
    (tmp_path / "all.yaml").write_text(f"steps:{text}")
    fabric.cli("play all.yaml --check")
    status = fabric.json("status")
    assert not any(status[key] for key in ("problems", "events", "flows"))
    assert status["clock"] == "running"


def test_files_as_people_save_them(play):
    text = "version: 1\nfabric: star:2\nsteps:\n  - {run: echo é, expect: é}\n"
    for encoding in ("utf-8-sig", "utf-16"):
        play(text.replace("\n", "\r\n"), encoding=encoding)
    play("- link\xa0down\xa0host1", "star:2")
    assert ":4: " in play(text, status=2, encoding="latin-1").stderr
    assert "not tabs" in play(text.replace("  ", "\t"), status=2).stderr
    assert "version 1 only" in play(text.replace("1", "2"), status=2).stderr
