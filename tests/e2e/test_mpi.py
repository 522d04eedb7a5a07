"""Debian's two MPIs, started as on a cluster."""
import pytest

from harness import BUILD, eventually
from programs import KINDS, bytes_received, crossing

ARRAY_BYTES = 16384 * 8
LAUNCHERS = {"openmpi": "mpirun.openmpi --allow-run-as-root --mca pml ucx -H",
             "mpich": "mpirun.mpich -hosts"}
with_each_mpi = pytest.mark.parametrize("mpi", LAUNCHERS)


def job(mpi, hosts, until=""):
    return f"{LAUNCHERS[mpi]} {','.join(hosts)} {BUILD}/tests/sums.{mpi} {until}"


def await_rounds(fabric, host):
    before = bytes_received(fabric, host)
    eventually(lambda: bytes_received(fabric, host) > before + 10 * ARRAY_BYTES, 60)


@with_each_mpi
@pytest.mark.parametrize("kind", KINDS)
def test_right_sums(up, kind, mpi):
    fabric, hosts = up("fattree:64,radix=16", KINDS[kind]), ["host1", "host9", "host33"]
    with crossing(fabric, ARRAY_BYTES, *hosts):
        assert fabric.run(job(mpi, hosts)) == "running\n3 ranks have the right sums\n"


def test_ucx_takes_small_pools_unless_told(up):
    fabric = up("star:2")
    assert {"UCX_RC_VERBS_RX_QUEUE_LEN=256", "UCX_RC_VERBS_RX_BUFS_GROW=64",
            "UCX_POSIX_RX_BUFS_GROW=32"} <= set(fabric.run("ucx_info -c").split())
    assert "UCX_RC_VERBS_RX_QUEUE_LEN=999\n" in fabric.run(
        "env UCX_IB_RX_QUEUE_LEN=999 ucx_info -c")


@with_each_mpi
def test_a_job_survives_the_loss_of_its_spines(up, tmp_path, mpi):
    fabric = up("fattree:16,radix=8")
    running = fabric.start(job(mpi, ["host1", "host16"], "enough"))
    assert "running\n" in running.stdout
    for spine in ("spine1", "spine2"):
        fabric.cli(f"node off {spine}")
        await_rounds(fabric, "host16")
        fabric.cli(f"node on {spine}")
        fabric.wait_active()
    (tmp_path / "enough").touch()
    assert "2 ranks have the right sums\n" in running.communicate(timeout=60)[0]
    assert running.returncode == 0


@with_each_mpi
def test_a_job_fails_when_its_cable_stays_out(up, mpi):
    fabric = up("fattree:16,radix=8")
    running = fabric.start(f"env UCX_RC_TIMEOUT=10ms {job(mpi, ['host1', 'host16'], 'never')}")
    assert "running\n" in running.stdout
    await_rounds(fabric, "host16")
    fabric.cli("link down host16")
    assert "retry counter exceeded" in running.communicate(timeout=100)[0]
    assert running.returncode
    eventually(lambda: fabric.json("status")["connections"] == 0)
