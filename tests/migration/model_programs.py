"""Writes small random programs of model objects that are built on one another, and that choose what they run."""

import random

from tests.migration.research_programs import HEADER, OPTIMIZERS, block


class ModelWriter:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.in_parts = self.chance(0.5)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def some(self, *choices):
        return [line for lines in choices if self.chance(0.35) for line in lines]

    def network(self):
        lines = ["w = tf.get_variable('w', initializer=np.array([[start, 0.2], [-0.3, start]], 'f'))"]
        lines += ["self.hidden = tf.tanh(tf.matmul(self.x, w) * self.gain)", "h = self.hidden * self.keep"]
        lines += self.some(
            ["h = h * config.scale"],
            ["h = h + RNG.rand()"],
            ["print(len(self.heads))"],
            ["h = h + OFFSETS"],
            ["h = h * self.sizes[-1]", "self.sizes.append(0.5)"],
            ["h = h * counted()"],
            ["def bend(t):", "    return t + self.gain * self.hidden", "h = bend(h)"],
            block("with tf.name_scope('side'):", ["h = h + tf.reduce_mean(self.x)"]),
        )
        head = "tf.get_variable('head%d' % index, initializer=0.5 + index)"
        lines += block("for index in range(2):", [f"self.heads.append(tf.reduce_sum(h, 1) * {head})"])
        return [*lines, "self.out = tf.add_n(self.heads)"]

    def model(self):
        x = ["self.x = tf.placeholder(tf.float32, [None, 2])", "self.keep = tf.placeholder_with_default(1.0, [])"]
        y = ["self.y = tf.placeholder(tf.float32, [None])"]
        x = self.pick(x, x, block("with tf.name_scope('inputs'):", x))
        loss = ["self.loss = tf.reduce_mean(tf.square(self.out - self.y))"]
        loss += self.some(["self.loss += 0.1 * tf.reduce_mean(self.hidden)"], ["self.saver = tf.train.Saver()"])
        train = [f"self.train = tf.train.{self.pick(*OPTIMIZERS).format(0.05)}.minimize(self.loss)"]
        first = ["self.gain, self.heads, self.sizes = 1.0, [], [2.0]"]
        early, late = self.pick((x + y, []), (x, y))
        network, methods = block("with tf.variable_scope(name):", self.network()), []
        if self.in_parts:
            inner, early = self.pick(([], early), (early, []))
            methods = block("def add_network(self, name, start, config):", [*inner, *network])
            network = ["self.add_network(name, start, config)"]
        body = [*first, *early, *network, *late, *loss]
        self.trains_later = self.chance(0.3)
        methods += block("def add_update(self):", train) if self.trains_later else []
        methods += block(
            "def fit(self, sess, x, y):", ["return sess.run([self.loss, self.train], {self.x: x, self.y: y})[0]"]
        )
        init = block("def __init__(self, name, start, config):", body + train * (not self.trains_later))
        return block("class Model:", [*init, *methods])

    def critic(self):
        body = ["self.model = model", "self.weight = tf.Variable(0.7)", "self.value = self.weight * model.out"]
        body += [f"self.slope = tf.gradients(self.value, model.{self.pick('x', 'hidden')})[0]"]
        run = "return sess.run([self.value, self.slope], {self.model.x: x})"
        return block(
            "class Critic:", [*block("def __init__(self, model):", body), *block("def judge(self, sess, x):", [run])]
        )

    def runs(self):
        plain = "{model.x: x, model.y: y}"
        chosen = ["wanted = [model.loss]", *block("if turn % 2:", ["wanted.append(model.train)"])]
        optional = [f"feed = {plain}", *block("if turn:", ["feed[model.keep] = 0.5"])]
        keyed = ["key, value = (model.hidden, x * 0.1) if turn % 2 else (model.keep, 0.5)"]
        return self.random.sample(
            [
                ["print(model.fit(sess, x, y))"],
                [f"_, loss = sess.run([model.train, model.loss], {plain})", "print(loss)"],
                [*chosen, f"print(sess.run(wanted, {plain})[0])"],
                [*optional, "print(sess.run({'loss': model.loss, 'y': model.y}, feed))"],
                ["print(sess.run(model.heads[turn % 2], {model.x: x}))"],
                ["print(sess.run(model.heads + [model.out], {model.x: x}))"],
                ["print(sess.run({'a': model.out, 'b': model.hidden}['ab'[turn % 2]], {model.x: x}))"],
                [f"print(sess.run([model.loss, model.train], {plain[:-1]}, model.hidden: x}})[0])"],
                [*keyed, "print(sess.run(model.hidden if turn > 5 else model.heads[0], {model.x: x * 2, key: value}))"],
                ["print(sess.run(model.loss, dict(zip([model.x, model.y][: 2 + turn], (x, y)))))"],
                ["print(sess.run(tf.reduce_max(model.out) * (1 + turn // 2), {model.x: x}))"],
                ["print(model.out.eval({model.x: x}, sess))"],
            ],
            3,
        )

    def script(self):
        made, turn = ["config = Config()", "model = Model('online', 0.5, config)"], []
        changes = [["config.scale = 3.0"], ["model.gain = 4.0"], ["OFFSETS[0] += 1"], ["model.sizes.append(7.0)"]]
        made += ["model.add_update()"] * self.trains_later + self.some(*changes)
        if self.chance(0.4):
            lists = [f"tf.trainable_variables('{name}')" for name in ("target", "online")]
            made += ["target = Model('target', 0.9, config)", *["target.add_update()"] * self.trains_later]
            made += [f"sync = [t.assign(0.5 * o + 0.5 * t) for t, o in zip({', '.join(lists)})]"]
            turn += self.pick(
                ["print(sess.run([model.out, target.out], {model.x: x, target.x: -x}))"],
                block("for each in (model, target):", ["print(sess.run(each.out, {each.x: x}))"]),
                ["print([model, target][turn % 2].fit(sess, x, y))"],
            )
            turn += ["sess.run(sync)"]
        if self.chance(0.3):
            made += ["critic = Critic(model)"]
            turn += ["print(critic.judge(sess, x))"]
        if self.chance(0.3):
            made += ["shrink = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(model.out**2))"]
            turn += ["sess.run(shrink, {model.x: x})"]
        turn = [
            "x, y = np.array([[turn, 0.5], [1, -1]]), [0.3, turn]",
            *(line for run in self.runs() for line in run),
            *turn,
        ]
        session = [
            "sess.run(tf.global_variables_initializer())",
            *self.some(*changes),
            *block("for turn in range(3):", turn),
        ]
        body = [*made, *block("with tf.Session() as sess:", [*session, "print(sess.run(tf.trainable_variables()))"])]
        return self.pick(body, [*block("def main():", body), "main()"])

    def files(self):
        shared = ["RNG, OFFSETS, CALLS = np.random.RandomState(0), np.array([0.1, 0.2], 'f'), []"]
        shared += block("def counted():", ["CALLS.append(1)", "return len(CALLS)"])
        shared += block("class Config:", ["scale = 0.5"])
        models = "\n".join([HEADER, *shared, *self.model(), *self.critic(), ""])
        script = "\n".join([*self.script(), ""])
        if self.chance(0.5):
            return {"main": models + script}
        return {"main": f"{HEADER}from nets import OFFSETS, Config, Critic, Model\n{script}", "nets": models}
