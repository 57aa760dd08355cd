"""A Keras 2 program that needs tfgpu_keras.keras2.

To renew two_outputs.txt, run it with TensorFlow 1.15 and Keras 2.2.4.
"""

import keras
import numpy as np

K = keras.backend


class Gate(keras.layers.Layer):
    def build(self, input_shape):
        self.kernel = self.add_weight(name="kernel", shape=(int(input_shape[-1]), 2), initializer="ones")
        self.built = True

    def call(self, inputs):
        return K.batch_dot(K.stack([inputs, inputs * inputs], 1), K.tanh(inputs), [2, 1]) * K.dot(inputs, self.kernel)

    def compute_output_shape(self, input_shape):
        return (input_shape[0], 2)


def margin(truth, guess):
    return K.mean(K.sum(K.square(truth - guess), 1))


def batches():
    while True:
        for start in (0, 4):
            yield [x[start : start + 4], x[start : start + 4] * 2], [y[start : start + 4], x[start : start + 4]]


draw = np.random.RandomState(0)
x, y = draw.randn(7, 3).astype("float32"), np.eye(2, dtype="float32")[[0, 1, 1, 0, 1, 1, 0]]
first, second = keras.layers.Input((3,)), keras.layers.Input((3,))
kind = keras.layers.Activation("softmax", name="kind")(Gate()(first))
again = keras.layers.Dense(3, kernel_regularizer=keras.regularizers.l2(0.01), name="again")(second)
model = keras.models.Model([first, second], [kind, again])
model.set_weights([draw.uniform(-1, 1, each.shape) for each in model.get_weights()])
model.compile(keras.optimizers.SGD(lr=0.05), [margin, "mse"], loss_weights=[1.0, 0.4], metrics={"kind": "accuracy"})
best = keras.callbacks.ModelCheckpoint("best.hdf5", "val_loss", save_best_only=True, save_weights_only=True)
stop = keras.callbacks.EarlyStopping("val_kind_acc", patience=9)
history = model.fit_generator(
    batches(), steps_per_epoch=3, epochs=3, verbose=0, validation_data=([x, x], [y, x]), callbacks=[best, stop]
).history
for name in ("loss", "kind_loss", "again_loss", "kind_acc", "val_loss", "val_kind_acc"):
    print([float(each) for each in history[name]])
model.load_weights("best.hdf5")
print([float(each) for each in model.evaluate([x, x], [y, x], batch_size=4, verbose=0)])
print(model.predict([x, x])[0].ravel().tolist())
