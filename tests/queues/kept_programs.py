"""TF1 programs whose queues no dataset can stand for. Each runs in a folder that `write_data` has filled."""

from tests.queues.programs import script

KEPT = {
    "two producers with one seed": script("""
        class Loader:
            def load(self, seed):
                files = tf.train.string_input_producer(["a.csv", "b.csv", "a.bin"], seed=seed)
                numbers = tf.train.input_producer([1.0, 2.0, 3.0], seed=seed)
                _, text = tf.WholeFileReader().read(files)
                self.size = tf.cond(tf.strings.length(text) > 20, lambda: 1.0, lambda: 2.0)
                self.number = tf.reshape(tf.py_func(lambda n: n + n, [numbers.dequeue()], tf.float32), [])
                return tf.train.batch([self.size, self.number], 2)

        x, y = Loader().load(5)
        w = tf.Variable(0.0)
        loss = tf.reduce_mean(tf.square(w * x - y))
        train_op = tf.train.GradientDescentOptimizer(0.125).minimize(loss)
        wanted = [x, y, loss, train_op]
    """).replace("local_variables", "global_variables"),
    "a sparse record, and a size that is fed": script("""
        def read(queue):
            _, record = tf.TFRecordReader().read(queue)
            features = {"label": tf.FixedLenFeature([], tf.int64), "words": tf.VarLenFeature(tf.int64)}
            return tf.parse_single_example(record, features)

        size = tf.placeholder(tf.int32, [])
        queue = tf.train.string_input_producer(["a.tfrecords"], num_epochs=2)
        batch = tf.train.batch_join([read(queue)], size, allow_smaller_final_batch=True)
        wanted = [batch["label"], tf.sparse_tensor_to_dense(batch["words"])]
    """).replace("run(wanted)", "run(wanted, {size: step + 2})"),
    "a runner of one's own": script("""
        index = tf.train.range_input_producer(5, num_epochs=2, seed=1).dequeue()
        queue = tf.FIFOQueue(3, [tf.int32, tf.float32], [[], []])
        noise = tf.random_uniform([], seed=3)
        print("built")
        enqueue = queue.enqueue([index, noise])
        runner = tf.train.QueueRunner(queue, [enqueue])
        tf.train.add_queue_runner(runner)
        wanted = queue.dequeue_many(2)
    """),
    "a loop that feeds its queue": script(
        """
        x = tf.placeholder(tf.int32, [None])
        queue = tf.RandomShuffleQueue(20, 0, tf.int32, [[]], seed=4)
        fill = queue.enqueue_many([x])
        item = queue.dequeue()
        doubled = item * 2
        """,
        """
        with tf.Session() as sess:
            for step in range(3):
                sess.run(fill, {x: np.arange(4) + 10 * step})
                print(sess.run([item, doubled]), sess.run(doubled), sess.run(queue.size()))
        """,
    ),
    "a thread that feeds a queue": script(
        """
        import threading

        class Feeder(threading.Thread):
            def __init__(self, coord):
                super().__init__()
                self.coord = coord
                self.sample = tf.placeholder(tf.float32, [None])
                self.queue = tf.PaddingFIFOQueue(2, [tf.float32], [[None]])
                self.enqueue = self.queue.enqueue([self.sample])
                self.close = self.queue.close()

            def start_in(self, sess):
                self.sess = sess
                self.start()

            def run(self):
                for size in range(1, 9):
                    self.sess.run(self.enqueue, {self.sample: np.ones(size)})
                self.sess.run(self.close)

        coord = tf.train.Coordinator()
        feeder = Feeder(coord)
        total = tf.reduce_sum(feeder.queue.dequeue_many(2), 1)
        """,
        """
        with tf.Session() as sess:
            feeder.start_in(sess)
            while not coord.should_stop():
                try:
                    print(sess.run(total))
                except tf.errors.OutOfRangeError:
                    coord.request_stop()
            coord.join([feeder])
        """,
    ),
    "workers that update one network": script(
        """
        import threading

        class Net:
            def __init__(self, scope, shared=None):
                with tf.variable_scope(scope):
                    self.x = tf.placeholder(tf.float32, [None, 2])
                    self.y = tf.matmul(self.x, tf.get_variable("w", initializer=tf.ones([2, 1])))
                self.params = tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope)
                if shared:
                    grads = tf.gradients(tf.reduce_sum(self.y), self.params)
                    self.push = optimizer.apply_gradients(zip(grads, shared.params))
                    self.pull = [own.assign(other) for own, other in zip(self.params, shared.params)]

        def work(sess, net, scale):
            for _ in range(5):
                sess.run(net.push, {net.x: [[scale, 1]]})
                sess.run(net.pull)

        optimizer = tf.train.GradientDescentOptimizer(0.25, use_locking=True)
        shared = Net("shared")
        nets = [Net("worker%d" % i, shared) for i in range(3)]
        """,
        """
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        threads = [threading.Thread(target=work, args=(sess, net, i)) for i, net in enumerate(nets)]
        for thread in threads:
            thread.start()
        tf.train.Coordinator().join(threads)
        for scale in range(3):
            print(sess.run(shared.y, {shared.x: [[scale, 1]]}))
        """,
    ),
}
