import ast
import textwrap
from pathlib import Path

import pytest

from codemods.core.notes import Refusal
from codemods.lower import native
from codemods.normalize.queues import as_datasets
from codemods.verify.check import check
from tests.both_sides import on_tf1, on_tf2, program
from tests.queues.kept_programs import KEPT
from tests.queues.programs import PROGRAMS, START, script, write_data

LINES = """
queue = tf.train.string_input_producer(["a.csv"])
reader = tf.TextLineReader()
key, line = reader.read(queue)
"""


def migrated(text):
    before = program(text)
    rewrite = native.migrate(before)
    check(before, rewrite, native=True)
    return rewrite.texts[Path("main.py")], rewrite.notes


def converted(text):
    after, _ = as_datasets(program(START + textwrap.dedent(text).lstrip("\n")))
    return after.modules[0].text.removeprefix(START)


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_batches_are_those_of_tf1(name, tmp_path, monkeypatch):
    write_data(tmp_path)
    monkeypatch.chdir(tmp_path)
    # On TensorFlow 2, compat.v1's producer no longer takes the variable that match_filenames_once gives.
    expected = on_tf1(PROGRAMS[name].replace("tf.train.match_filenames_once", "tf.matching_files"))
    assert expected.count("\n") >= 3
    assert on_tf2(migrated(PROGRAMS[name])[0]) == expected


@pytest.mark.parametrize("name", KEPT)
def test_queues_that_stay_give_what_they_gave(name, tmp_path, monkeypatch):
    write_data(tmp_path)
    monkeypatch.chdir(tmp_path)
    expected = on_tf1(KEPT[name])
    assert expected.count("\n") >= 3
    assert on_tf2(migrated(KEPT[name])[0]) == expected


def test_shuffling_keeps_each_record_whole_and_is_noted():
    text, notes = migrated(
        script("""
            x, y = tf.train.slice_input_producer([np.arange(14), np.arange(14) * 2], num_epochs=1)
            x, y = tf.train.shuffle_batch([x, y], 2, capacity=8, min_after_dequeue=4)
            wanted = tf.stack([x, y], 1)
        """).replace("sess.run(wanted)", "sess.run(wanted).tolist()")
    )
    pairs = [pair for line in on_tf2(text).splitlines() for pair in ast.literal_eval(line)]
    assert sorted(pairs) == [[n, 2 * n] for n in range(14)] != pairs
    assert [note.line for note in notes if "shuffled" in note.text] == [4, 5]


def test_names_and_comments_are_kept():
    assert converted("""
        files = tf.train.string_input_producer(paths, shuffle=False)  # in order
        reader = tf.TFRecordReader()
        _, record = reader.read(files)
        # Bytes to pixels
        image = tf.reshape(tf.decode_raw(record, tf.uint8), [4])
        size = 8
        # Eight at a time
        images = tf.train.batch([image], size)
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        try:
            while not coord.should_stop() and more():
                image = sess.run(images)
                print(image)
        finally:
            coord.request_stop()  # always
        coord.join(threads)
    """) == textwrap.dedent("""\
        # in order
        files = tf.data.Dataset.from_tensor_slices(tf.convert_to_tensor(paths)).repeat()
        dataset = files.flat_map(tf.data.TFRecordDataset)
        size = 8


        def decode_record(record):
            # Bytes to pixels
            image = tf.reshape(tf.decode_raw(record, tf.uint8), [4])
            return image


        # Eight at a time
        dataset = dataset.map(decode_record)
        dataset = dataset.batch(size, drop_remainder=True).prefetch(1)
        iterator = dataset.make_one_shot_iterator()
        images = iterator.get_next()
        while more():
            image = sess.run(images)
            print(image)
        # always
    """)


def test_a_helper_in_another_file_gives_a_dataset():
    helper = f"{START}def read(queue):\n    _, line = tf.TextLineReader().read(queue)\n    return line + '!'\n"
    main = (
        f"{START}import inputs\nx = inputs.read(tf.train.string_input_producer(['a']))\nxs = tf.train.batch([x], 2)\n"
    )
    after, _ = as_datasets(program(main, inputs=helper))
    assert "dataset = inputs.read(filenames)\n" in after.modules[0].text
    assert after.modules[1].text.endswith("    return dataset.map(decode_record)\n")


def test_a_later_refusal_names_the_line_as_it_was():
    text = START + LINES + "x = tf.string_to_number(line)\nxs = tf.train.batch([x], 2)\ntf.RunOptions()\n"
    with pytest.raises(Refusal, match="trace of a run") as refusal:
        native.migrate(program(text))
    assert refusal.value.note.line == text.count("\n")


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("lines = tf.train.batch([line], 2)\nsess.run(line)", "batched and also used"),
        ("a = tf.train.batch([line], 2)\nb = tf.train.batch([line], 3)", "batched and also used"),
        ("for _ in range(2):\n    a = tf.train.batch([line], 2)", "several batches"),
        ("_, other = tf.TextLineReader().read(queue)", "queue is used in several places"),
        ("_, other = reader.read(tf.train.string_input_producer(['b']))", "reader is used in several places"),
        ("n, = tf.train.slice_input_producer([[1]])\ntf.train.batch([line, n], 2)", "batched and also|depends on"),
        ("size = tf.placeholder(tf.int32)\ntf.train.batch([line], size)", "depends on this `tf.placeholder`"),
        ("w = tf.Variable('a')\ntf.train.batch([line + w], 2)\nprint(w)", "depends on this `tf.Variable`"),
        ("r = tf.random_normal([])\ntf.train.batch([line, r], 2)\nprint(r)", "depends on this `tf.random_normal`"),
        ("tf.summary.text('t', line)\ntf.train.batch([line], 2)", "depends on this `tf.summary.text`"),
        ("kept = []\nkept.append(line)\ntf.train.batch([line], 2)\nprint(kept)", "kept in `kept`"),
        ("s = f()\nprint(s)\nx = line + s\ns = 'b'\ntf.train.batch([x], 2)\nprint(s)", "changes amid"),
        ("tf.train.batch([line], 2, shapes=[[]])", "`shapes`"),
        ("tf.train.batch([line], **options)", "cannot be seen"),
        ("tf.train.batch([tf.constant(1)], 2)", "cannot be followed back"),
        ("coord = tf.train.Coordinator()\nThread(target=work, args=[coord])", "coordinator is used for more"),
        (
            "coord = tf.train.Coordinator()\nwhile not coord.should_stop():\n    coord.request_stop()\n    print(1)",
            "steers a later `should_stop`",
        ),
    ],
)
def test_what_would_change_the_records_is_refused(rest, reason):
    with pytest.raises(Refusal, match=reason):
        converted(LINES + rest)


def test_tfrecord_keys_are_refused():
    with pytest.raises(Refusal, match="offset"):
        converted(LINES.replace("TextLine", "TFRecord") + "sess.run(key)")
