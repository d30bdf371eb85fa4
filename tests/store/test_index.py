"""Chroma, embedded and as a server."""

import json
import shutil
import subprocess
import time
from contextlib import closing, contextmanager

import httpx
import pytest

from memproxy.home import Home
from memproxy.language.reader import reader_version
from memproxy.memory import Memory
from memproxy.model import Conversation, Message
from memproxy.settings import Settings
from memproxy.store.unembedded import next_waiting
from tests.memory.talk import ask, on_disk, tell
from tests.standins.rig import BIN, cap_files, free_port, until

ASKED, ANSWER = (
    "What did you tell me to feed my bread starter?",
    "Feed a bread leaven flour and water daily.",
)


def opened(home, **settings):
    return closing(Memory(Home(home), Settings(**settings)))


def indexed(memory):
    """What Chroma itself holds."""
    vectors = memory.store.vectors
    vectors.catch_up(10**6)
    return sorted(vectors.index.search(2, vectors.embed(ASKED), 50)())


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with opened(home := tmp_path_factory.mktemp("index") / "home") as memory:
        tell(memory, "How is sourdough kept?", ANSWER)
        tell(memory, "What is a fjord?", "A deep inlet of the sea.")
        assert indexed(memory) == [1, 2, 3, 4]
    return home


@pytest.fixture
def copy(built, home):
    return shutil.copytree(built, home, copy_function=shutil.copyfile)


def segments(home):
    return {path.name for path in (home / "index").iterdir() if path.is_dir()}


def test_a_copied_home_keeps_its_index_which_holds_no_text(built, copy):
    with opened(copy) as memory:
        assert indexed(memory) == [1, 2, 3, 4]
    assert segments(copy) == segments(built)
    assert on_disk(copy / "index", "leaven") == []


@pytest.mark.parametrize("harm", ["unsealed", "torn", "segment deleted", "all deleted"])
def test_an_index_in_doubt_is_never_opened_but_rebuilt_without_embedding(built, copy, harm):
    index, (segment,) = copy / "index", segments(copy)
    if harm == "unsealed":
        (index / "seal.json").unlink()
    elif harm == "torn":
        with (index / segment / "header.bin").open("r+b") as file:
            file.write(b"\xff" * 40)
    else:
        shutil.rmtree(index / segment if harm == "segment deleted" else index)
    with opened(copy) as memory:
        assert memory.upkeep.status().to_embed == 0
        assert indexed(memory) == [1, 2, 3, 4]
    assert segments(copy).isdisjoint(segments(built))


def test_an_index_that_is_torn_while_it_is_open_is_not_sealed_but_rebuilt(built, copy, caplog):
    """Opened with this file overwritten, Chroma can write without bound."""
    (segment,) = segments(copy)
    with opened(copy) as memory:
        indexed(memory)
        (copy / "index" / segment / "link_lists.bin").write_bytes(b"\xff" * 40)
        memory.start()
        tell(memory, "What is a tarn?", "A small lake in the mountains.")
        until(lambda: "changed by another program" in caplog.text)
        until(lambda: not (status := memory.upkeep.status()).problems and not status.to_index)
        assert indexed(memory)[:4] == [1, 2, 3, 4]
    assert segments(copy).isdisjoint(segments(built))


def test_a_second_opener_leaves_the_index_to_its_owner_and_gets_the_same_answer(copy):
    with opened(copy) as owner, opened(copy) as other:
        answer = ask(owner, ASKED)
        assert ANSWER in answer
        assert ask(other, ASKED) == answer
        assert other.upkeep.status().problems == ["another memproxy process is using the index"]


def test_facts_and_keywords_work_in_the_proxy_while_there_is_no_index(copy, monkeypatch):
    monkeypatch.setattr("memproxy.store.vectors.UNINDEXED_IN_PROXY", 0)
    with Home(copy).lock("index"), opened(copy) as memory:
        memory.facts.remember("I have a severe nut allergy.")
        memory.start()
        assert "nut allergy" in ask(memory, "Suggest a cake recipe")
        assert "What is a fjord?" in ask(memory, "What did I ask you about fjords?")
        assert not memory.upkeep.status().index_open


def test_forgotten_vectors_leave_the_files(copy):
    with opened(copy) as memory:
        indexed(memory)
        vector = memory.store.vectors.embed(ANSWER).astype("f2").astype("f4").tobytes()[:64]
        assert any(vector in path.read_bytes() for path in copy.rglob("*") if path.is_file())
        memory.forgetting.forget(matching="leaven", confirm=True)
        assert ANSWER not in ask(memory, ASKED)
    with opened(copy) as memory:
        assert indexed(memory) == [1, 3, 4]
    assert not any(vector in path.read_bytes() for path in copy.rglob("*") if path.is_file())


@contextmanager
def chroma_server(folder, port):
    command = [BIN / "chroma", "run", "--path", folder, "--host", "127.0.0.1", "--port", str(port)]
    server = cap_files(
        subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=folder.parent
        )
    )

    def answers():
        try:
            return httpx.get(
                f"http://127.0.0.1:{port}/api/v2/heartbeat", trust_env=False
            ).is_success
        except httpx.TransportError:
            return False

    try:
        until(answers)
        yield
    finally:
        server.kill()
        server.wait()


def test_a_chroma_server_gives_the_same_results_and_may_go_away(copy, tmp_path):
    with opened(copy) as memory:
        embedded = ask(memory, ASKED)
    port = free_port()
    with opened(copy, chroma_url=f"http://127.0.0.1:{port}") as memory:
        with chroma_server(tmp_path / "first", port):
            assert indexed(memory) == [1, 2, 3, 4]
            assert segments(copy) == set()
            assert ask(memory, ASKED) == embedded
            assert (
                json.loads(
                    until(lambda: (seal := copy / "index/seal.json").exists() and seal.read_text())
                )["count"]
                == 4
            )
        assert ask(memory, ASKED) == embedded
        assert "the index failed" in until(lambda: memory.upkeep.status().problems)[0]
        with chroma_server(tmp_path / "empty", port):
            until(lambda: not memory.upkeep.status().problems)
            assert indexed(memory) == [1, 2, 3, 4]
            assert segments(copy) == set()


def test_old_answers_are_embedded_last(own_memory):
    def chat(name, at):
        said = Message("q", "user", f"{name} question", at), Message("a", "assistant", name, at)
        own_memory.live.history(Conversation("claude", name, said))

    chat("today", time.time())
    chat("old", 1_700_000_000)
    own_memory.store.vectors.catch_up(3)
    with own_memory.store.database.read() as db:
        waiting = "SELECT text FROM backlog JOIN passages p ON p.id = passage JOIN messages m"
        assert [text for (text,) in db.execute(f"{waiting} ON m.id = p.message")] == ["old"]


def test_the_users_words_are_embedded_while_they_are_read_and_old_answers_wait(own_memory):
    said = Message("q", "user", "a question", 1e9), Message("a", "assistant", "an answer", 1e9)
    store = own_memory.store
    own_memory.live.history(Conversation("claude", "old", said))
    with store.write() as db:
        db.unread.add_all(reader_version())
    with store.vectors.embedding_meanwhile():
        until(lambda: store.vectors.waiting()[0] == 1)
        with store.database.read() as db:
            assert next_waiting(db, 9, after_reading=True) == []
            assert [each.text for each in next_waiting(db, 9)] == ["an answer"]
        own_memory.backlog.read(9)
        until(lambda: store.vectors.waiting()[0] == 0)


@pytest.mark.parametrize("is_old", [True, False])
def test_only_the_inside_of_an_old_paste_is_embedded_by_its_gist(own_memory, is_old):
    paste = "\n\n".join(f"Clause {n}. " + "The tenant shall pay the rent. " * 19 for n in range(6))
    said = Message("q", "user", f"{paste}\nis this fair", 1e9 if is_old else time.time())
    own_memory.live.history(Conversation("claude", "lease", (said,)))
    with own_memory.store.database.read() as db:
        last, *inside, first = (each.text for each in next_waiting(db, 99) if each.shelf % 2 == 0)
    assert (last, first) == ("is this fair", paste.split("\n")[0].strip())
    assert {text.count("tenant") for text in inside} == {1 if is_old else 19}
