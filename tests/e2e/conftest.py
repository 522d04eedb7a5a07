import collections
import contextlib
import os
import tempfile

import pytest

from harness import MATRIX, Fabric


@pytest.fixture(scope="session", autouse=True)
def private_runtime_folder():
    """Keeps the tests' fabrics apart from the user's."""
    with tempfile.TemporaryDirectory(prefix="fauxfab-test") as folder:
        os.environ["XDG_RUNTIME_DIR"] = folder
        os.environ.pop("FAUXFAB_NAME", None)
        yield


@pytest.fixture
def up(tmp_path):
    """Starts fabrics that last for one test."""
    with contextlib.ExitStack() as stack:
        yield lambda topology, options="", host=None: stack.enter_context(
            Fabric(topology, options, host, tmp_path))


@pytest.fixture(scope="module")
def matrix(tmp_path_factory):
    """The fabric of matrix.net under OpenSM, for tests that leave it as it is."""
    with Fabric(MATRIX, "--sm opensm", "h02", tmp_path_factory.mktemp("matrix")) as fabric:
        yield fabric


@pytest.fixture(scope="module", params=["opensm", "builtin"])
def managed(request, tmp_path_factory):
    """The same under each manager."""
    with Fabric(MATRIX, f"--sm {request.param}", "h02", tmp_path_factory.mktemp("any")) as fabric:
        yield fabric


@pytest.fixture
def own(up):
    """The same fabric under OpenSM, for one test to change."""
    return up(MATRIX, "--sm opensm", "h02")


@pytest.fixture
def paused(up):
    """The same under the built-in manager, with its clock paused."""
    fabric = up(MATRIX, host="h02")
    fabric.cli("clock pause")
    return fabric


@pytest.fixture
def configured(up, tmp_path):
    """The same, with lines for OpenSM's configuration file and more of its arguments."""
    def start(lines, *arguments, topology=MATRIX, host="h02"):
        (tmp_path / "opensm.conf").write_text("\n".join(["force_log_flush TRUE", *lines, ""]))
        return up(topology, ["--sm=opensm", *(f"--sm-arg={argument}" for argument in
                                              ["-F", "opensm.conf", *arguments])], host)
    return start


def pytest_terminal_summary(terminalreporter):
    """Names each set of tests that was not run, with its files."""
    files = collections.defaultdict(list)
    for report in terminalreporter.stats.get("skipped", []):
        files[report.longrepr[2].removeprefix("Skipped: ")].append(os.path.basename(report.fspath))
    for reason, names in files.items():
        terminalreporter.write_line(
            f"Not run, as {reason}: {len(names)} in {', '.join(sorted(set(names)))}")
