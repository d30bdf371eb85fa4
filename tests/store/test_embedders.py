"""Both embedders, with the real models."""

import importlib.util
import os
from contextlib import closing

import pytest

from memproxy.errors import UnavailableError
from memproxy.home import Home
from memproxy.memory import Memory
from memproxy.memory.recall.calibration import scale_of
from memproxy.settings import DEFAULT_MODEL, ENGLISH_MODEL, Settings
from memproxy.store.embedders import DefaultEmbedder, load_embedder
from tests.memory.talk import ask, tell

TEXTS = ["I have a nut allergy.", "Sort this list in place. " * 80, "naïve café 花生"]

needs_library = pytest.mark.skipif(
    not importlib.util.find_spec("sentence_transformers") and not os.environ.get("CI"),
    reason="the st extra is not installed",
)


@needs_library
@pytest.mark.parametrize("model", [DEFAULT_MODEL, ENGLISH_MODEL])
def test_both_runtimes_give_the_same_vectors_by_name_or_folder(tmp_path, model):
    library = load_embedder(Settings(model=model, embedder="st"))
    library._model.save(str(tmp_path))
    vectors = load_embedder(Settings(model=model)).embed(TEXTS)
    for other in library, load_embedder(Settings(model=str(tmp_path))):
        assert (vectors * other.embed(TEXTS)).sum(axis=1).min() > 0.97


def test_an_unmeasured_model_is_placed_on_the_common_scale():
    embedder = load_embedder(Settings(model=ENGLISH_MODEL))
    scale = scale_of("some other name", lambda text: embedder.embed([text])[0])
    assert scale.level(0.5) == pytest.approx(0.5, abs=0.03)
    assert not scale.reads_cjk


def test_a_change_of_model_reindexes_and_chinese_then_finds_english(home):
    with closing(Memory(Home(home), Settings(model=ENGLISH_MODEL))) as memory:
        tell(
            memory,
            "How do I keep a sourdough starter alive?",
            "Feed the sourdough starter twice a day in summer.",
        )
        tell(
            memory,
            "I am afraid of heights. What is the capital of Peru?",
            "The capital of Peru is Lima.",
        )
        assert "Lima" in ask(memory, "What did you say the capital of Peru was?")
        assert "Lima" not in ask(memory, "你上次说秘鲁的首都是哪里？")
    with closing(Memory(Home(home), Settings(model=str(home / "mistyped")))) as memory:
        with pytest.raises(UnavailableError, match="does not exist"):
            ask(memory, "anything")
        assert memory.upkeep.status().to_embed == 0  # the old vectors are still there
    with closing(Memory(Home(home), Settings(model=DEFAULT_MODEL))) as memory:
        assert "Lima" in (answer := ask(memory, "你上次说秘鲁的首都是哪里？"))
        assert "sourdough" not in answer
        assert "afraid of heights" in ask(memory, "推荐一些适合我的高空观景活动")
        assert ask(memory, "写一个排序函数") == ""
        assert memory.upkeep.status().model == DEFAULT_MODEL


def test_a_prompt_that_is_embedded_ahead_is_embedded_once(memory, monkeypatch):
    vectors, texts = memory.store.vectors, []
    vectors.catch_up()
    real = DefaultEmbedder.embed
    monkeypatch.setattr(
        DefaultEmbedder, "embed", lambda self, some: texts.extend(some) or real(self, some)
    )
    vectors.embed_ahead(TEXTS[0])
    assert (vectors.embed(TEXTS[0]) == real(DefaultEmbedder(), TEXTS[:1])[0]).all()
    assert texts == TEXTS[:1]
