import os
import shutil
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from memproxy.home import Home
from memproxy.memory import Memory
from memproxy.settings import Settings
from tests.standins.rig import ROOT, Proxy
from tests.standins.server import Sites

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 120)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("MEMPROXY_")]:
    del os.environ[name]


SLOWEST = [
    "tests/proxy/test_faults.py",
    "tests/cli/test_commands.py",
    "tests/browser/",
    "tests/proxy/",
    "tests/system/",
    "tests/store/",
    "tests/test_mcp.py",
]


NOT_ON_WINDOWS = (
    "test_faults_of_the_store",  # file permissions and signals
    "test_a_model_that_is_still_loading",  # a named pipe
    "test_a_hung_recall",  # signals
    "test_kills_during_chat",
    "test_days_and_labels_are_the_users_own",  # a change of time zone
)


def pytest_collection_modifyitems(config, items):
    """Workers take the slow files first, so that none is left to finish one alone."""
    for item in items:
        if item.name.startswith(NOT_ON_WINDOWS):
            item.add_marker(only_on("linux", "darwin"))

    def place(item):
        return [*map(item.nodeid.startswith, SLOWEST), True].index(True)

    if hasattr(config, "workerinput"):
        items.sort(key=place)


def only_on(*systems):
    return pytest.mark.skipif(sys.platform not in systems, reason=f"needs {' or '.join(systems)}")


def need(program):
    """CI has to have it; elsewhere the test is skipped."""
    if found := shutil.which(program):
        return found
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


@pytest.fixture(scope="session")
def captures():
    """Recordings that are not ours to ship. They lie beside the checkout, if anywhere."""
    folder = Path(ROOT.parent, "shared", "captures")
    return folder if folder.is_dir() else pytest.skip("the recordings are not here")


@pytest.fixture(scope="session")
def sites(tmp_path_factory):
    sites = Sites(tmp_path_factory.mktemp("sites"))
    yield sites
    sites.close()


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def start_afresh(memory):
    """A new space and no rules: as good as a new store, without the wait for one."""
    memory.upkeep.configure("space", f"space-{uuid.uuid4().hex[:8]}")
    for setting in memory.upkeep.settings():
        if setting.source == "config.toml" and setting.name != "space":
            memory.upkeep.configure(setting.name)
    memory.rules.resume(everywhere=True)
    for rule in memory.rules.sharing():
        memory.rules.share(rule.site, reset=True)
    for request in memory.requests.waiting():  # these are listed for all spaces
        memory.requests.restore(request.id)


@pytest.fixture(scope="session")
def running_proxy(tmp_path_factory, sites):
    listed = f"localhost:{sites.plain_port},llm.test"
    with Proxy(
        tmp_path_factory.mktemp("proxy") / "home", sites, deadline=20, apis="true", api_hosts=listed
    ) as proxy:
        yield proxy


@pytest.fixture
def proxy(running_proxy):
    from memproxy.web.client import connect

    with connect(Home(running_proxy.home)) as memory:
        start_afresh(memory)
    return running_proxy


@pytest.fixture(scope="session")
def open_memory(tmp_path_factory):
    memory = Memory(Home(tmp_path_factory.mktemp("memory") / "home"), Settings())
    yield memory
    memory.close()


@pytest.fixture
def memory(open_memory):
    start_afresh(open_memory)
    return open_memory


@pytest.fixture
def own_memory(home):
    """For a test that does something to the whole store."""
    memory = Memory(Home(home), Settings())
    yield memory
    memory.close()
