import sqlite3

import numpy as np
import pytest

from memproxy.store.index import pack
from memproxy.store.scanning import Scanner


@pytest.fixture
def db():
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, grp, vector)")
    yield connection
    connection.close()


def scanner():
    return Scanner("SELECT id, id, vector FROM t WHERE grp = ? AND id > ? ORDER BY id")


def add(db, count, seed, group=1):
    vectors = np.random.default_rng(seed).normal(size=(count, 384)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    db.executemany("INSERT INTO t VALUES (NULL, ?, ?)", [(group, pack(v)) for v in vectors])
    return vectors


def test_the_nearest_are_found_however_the_vectors_arrive(db):
    found, stored = scanner(), np.zeros((0, 384), np.float32)
    for seed, count in enumerate([1, 1022, 1, 1, 1500]):
        stored = np.vstack([stored, add(db, count, seed)])
        for query in stored[0], stored[-1]:
            places = np.array(found.nearest(db, "", 1, query, 10, list)) - 1
            best = np.sort(stored @ query)[::-1][:10]
            assert stored[places] @ query == pytest.approx(best, abs=0.005)


def test_a_vector_that_is_asked_again_finds_what_came_meanwhile(db):
    found, query = scanner(), add(db, 5, seed=0, group=2)[0]
    assert found.nearest(db, "", 1, query, 1, list) == []
    add(db, 5, seed=1)
    found.nearest(db, "", 1, query, 1, list)
    add(db, 1, seed=0)
    assert found.nearest(db, "", 1, query, 1, list) == [11]


def test_the_unwanted_are_passed_over_and_a_new_generation_is_loaded_anew(db):
    found, query = scanner(), add(db, 200, seed=0)[0]
    few = found.nearest(db, "", 1, query, 4, lambda ids: [i for i in ids if i % 50 == 0])
    assert sorted(few) == [50, 100, 150, 200]
    db.execute("DELETE FROM t WHERE id = 1")
    assert 1 not in found.nearest(db, "erased", 1, query, 4, list)
