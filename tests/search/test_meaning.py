"""Search by meaning, through ONNX Runtime, with a tiny model that is built here. Its synonyms share a vector."""

import json
import signal

import pytest

from sandbox import eventually
from transcripts import Claude, append

SYNONYMS = [["sluggish", "slow"], ["automobile", "car"], ["walrus"], ["narwhal"]]


def build_model(folder, synonyms=SYNONYMS):
    # Every worker collects this file, and only one needs these.
    import numpy
    import onnx

    words = {word: number for number, group in enumerate(synonyms) for word in group}
    table = numpy.vstack([numpy.zeros(len(synonyms)), numpy.eye(len(synonyms))[list(words.values())]])
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], ["tokens"])],
        "synonyms",
        [onnx.helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, [1, None])],
        [onnx.helper.make_tensor_value_info("tokens", onnx.TensorProto.FLOAT, [1, None, len(synonyms)])],
        [onnx.numpy_helper.from_array(table.astype("float32"), "table")],
    )
    folder.mkdir(exist_ok=True)
    onnx.save(
        onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 13)]),
        folder / "model.onnx",
    )
    vocabulary = {word: number for number, word in enumerate(["?", *words])}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture
def model(box):
    return build_model(box.home / "model")


@pytest.fixture
def slow(box, model):
    session = Claude(1).user("the car is slow").say("Tuned it.")
    session.save(box.home)
    Claude(2).user("feed the walrus").say("Fed.").save(box.home)
    return session


def found(box, *words):
    return [(int(row["session_id"][:8]), row["match"]) for row in box.json("search", *words, "--json")]


def test_meaning_finds_what_words_cannot_until_it_is_turned_off(box, model, slow):
    assert found(box, "sluggish automobile") == []
    assert "Embedded" in box.run("embed", "--model", str(model)).stdout
    assert set(found(box, "sluggish automobile")) == {(1, "meaning")}
    assert found(box, "--exact", "sluggish automobile") == found(box, '"sluggish automobile"') == []
    assert found(box, "violin sonata") == []
    box.run("embed", "--off")
    assert found(box, "sluggish automobile") == box.sql("SELECT * FROM vectors") == []


def test_the_models_runtime_keeps_no_telemetry(box, model, slow):
    before = set(box.home.rglob("*"))
    box.run("embed", "--model", str(model))
    assert found(box, "sluggish automobile")
    assert [path for path in set(box.home.rglob("*")) - before if "onnx" in str(path).lower()] == []


def test_an_exact_match_stays_above_one_by_meaning(box, model, slow):
    Claude(3).user("go").run("cat", "automobile, filler, sluggish").save(box.home)
    box.run("embed", "--model", str(model))
    assert found(box, "sluggish automobile")[:2] == [(3, "words"), (1, "meaning")]


def test_vectors_are_keyed_by_content_and_forgotten_with_it(box, model, slow):
    Claude(3, start="2026-04-01T09:00:00").user("feed the walrus").say("Fed.").save(box.home)
    box.run("embed", "--model", str(model))
    before = box.sql("SELECT * FROM vectors")
    assert len(before) == 2
    box.run("rebuild")
    box.run("embed")
    assert box.sql("SELECT * FROM vectors") == before
    box.run("forget", slow.id, "--yes")
    assert len(box.sql("SELECT * FROM vectors")) == 1
    assert found(box, "sluggish automobile") == []


def test_a_stopped_run_goes_on_where_it_was(box, model):
    session = Claude(1)
    for number in range(3000):
        session.user(f"walrus {number}")
    session.save(box.home)
    box.run("import")
    running = box.start("embed", "--model", str(model))
    eventually(lambda: box.column("SELECT count(*) FROM vectors")[0])
    running.send_signal(signal.SIGKILL)
    running.wait()
    [left] = box.column("SELECT count(*) FROM turns WHERE digest IS NULL AND length")
    assert left < 3000 and f"Embedded {left:,} turn" in box.run("embed").stdout
    assert box.column("SELECT count(*) FROM vectors") == [3000]


def test_the_watcher_embeds_a_turn_again_when_it_grows(box, model, slow):
    box.run("embed", "--model", str(model))
    before = box.column("SELECT digest FROM vectors")
    box.start("watch")
    append(box.home / slow.path, slow.say("A narwhal.").records[-1:])
    eventually(lambda: box.column("SELECT digest FROM vectors") != before)
    assert len(box.column("SELECT digest FROM vectors")) == 2


def test_a_changed_model_is_not_mixed_with_the_old_vectors(box, model, slow):
    box.run("embed", "--model", str(model))
    build_model(model, [*SYNONYMS, ["extra"]])
    done = box.run("search", "slow car")
    assert "Tuned it." in done.stdout and "by words alone" in done.stderr
    box.run("embed")
    assert box.column("SELECT DISTINCT length(vector) FROM vectors") == [5]


def test_a_folder_without_a_model_gets_one_line(box, model):
    (model / "model.onnx").write_text("not a model")
    for folder, cause in [(model, "cannot run"), (box.home, "holds no model"), (model / "gone", "no folder")]:
        error = box.run("embed", "--model", str(folder), status=1).stderr
        assert cause in error and error.count("\n") == 1


def test_without_the_extra_embed_says_what_to_install_and_search_needs_none_of_it(box, slow):
    for name in ("numpy", "onnxruntime", "tokenizers", "huggingface_hub"):
        (box.home / f"{name}.py").write_text("raise ImportError")
    hidden = {"PYTHONPATH": str(box.home)}
    assert "clawgs-store[semantic]" in box.run("embed", status=1, env=hidden).stderr
    done = box.run("search", "slow cars", env=hidden)
    assert "Tuned it." in done.stdout and "words alone" not in done.stderr
