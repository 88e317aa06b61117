"""TVM's operators at small random shapes. Each takes a Shapes, and returns its tensors, result last."""

from random import Random

from tvm import te, tirx, topi


class Shapes:
    """Draws extents and placeholders, and remembers the value to run each symbolic size at."""

    def __init__(self, rng: Random):
        self.rng = rng
        self.sizes = {}
        self.index_type = rng.choice(["int32", "int64"])

    def pick(self, *choices):
        return self.rng.choice(choices)

    def few(self):
        return self.pick(1, 2, 3, 4)

    def some(self):
        return self.pick(4, 5, 6, 7, 8, 9, 12)

    def many(self):
        return self.pick(8, 13, 16, 24, 30, 32, 33, 48, 64)

    def rows(self):
        """An extent that is symbolic one time in four."""
        if self.rng.random() >= 0.25:
            return self.pick(1, self.some(), self.many())
        self.sizes["n"] = self.pick(self.few(), self.many())
        return te.var("n", self.index_type)

    def tensor(self, name, *shape, dtype="float32"):
        extents = [tirx.const(e, self.index_type) if isinstance(e, int) else e for e in shape]
        return te.placeholder(extents, dtype, name=name)

    def image(self):
        return self.tensor("X", self.pick(1, 2), self.pick(2, 3, 4, 8), self.some(), self.some())


def dense(s):
    x = s.tensor("X", s.rows(), s.many())
    w = s.tensor("W", s.many(), x.shape[1])
    return x, w, topi.nn.dense(x, w)


def dense_bias_relu(s):
    x, w, y = dense(s)
    bias = s.tensor("bias", y.shape[1])
    return x, w, bias, topi.nn.relu(topi.add(y, bias))


def batch_matmul(s):
    x = s.tensor("X", s.few(), s.rows(), s.many())
    w = s.tensor("W", x.shape[0], s.many(), x.shape[2])
    return x, w, topi.nn.batch_matmul(x, w)


def half_matmul(s):
    """In whole tiles, so that tensor cores can run it."""
    x = s.tensor("X", s.pick(16, 32, 64), s.pick(16, 32, 64), dtype="float16")
    w = s.tensor("W", s.pick(16, 32, 64), x.shape[1], dtype="float16")
    return x, w, topi.nn.dense(x, w, out_dtype="float32")


def int8_matmul(s):
    x = s.tensor("X", s.rows(), s.many(), dtype=s.pick("int8", "uint8"))
    w = s.tensor("W", s.many(), x.shape[1], dtype="int8")
    total = topi.nn.dense(x, w, out_dtype="int32")
    return x, w, topi.cast(topi.clip(topi.right_shift(total, 9), -128, 127), "int8")


def int4_matmul(s):
    """Eight weights to a word, and one scale to a group."""
    group, columns = s.pick(8, 16, 32), s.many()
    depth = group * s.few()
    x = s.tensor("X", 1, s.rows(), depth)
    words = s.tensor("words", columns, depth // 8, dtype="uint32")
    scale = s.tensor("scale", columns, depth // group)

    def weight(j, k):
        nibble = (words[j, k // 8] >> (k % 8 * 4).astype("uint32")) & tirx.const(15, "uint32")
        return (nibble.astype("float32") - 7) * scale[j, k // group]

    w = te.compute((words.shape[0], x.shape[2]), weight, name="dequantize")
    k = te.reduce_axis((0, x.shape[2]), name="k")
    shape = (*x.shape[:2], words.shape[0])
    y = te.compute(shape, lambda b, i, j: te.sum(x[b, i, k] * w[j, k], axis=k), name="matmul")
    return x, words, scale, y


def attention(s):
    heads, length, depth = s.pick(1, 2), s.rows(), s.pick(4, 8, 16)
    q, k, v = (s.tensor(name, heads, length, depth) for name in "QKV")
    scores = topi.nn.batch_matmul(q, k)
    causal = te.compute(
        scores.shape,
        lambda h, i, j: tirx.if_then_else(j <= i, scores[h, i, j] * depth**-0.5, -1e30),
        name="causal",
    )
    return q, k, v, topi.nn.batch_matmul(topi.nn.softmax(causal), v, transpose_b=False)


def prefix_sum(s):
    """A scan as a masked reduction, which schedules can rearrange."""
    x = s.tensor("X", s.rows(), s.many())
    k = te.reduce_axis((0, x.shape[1]), name="k")
    return x, te.compute(
        x.shape, lambda i, j: te.sum(tirx.if_then_else(k <= j, x[i, k], 0.0), axis=k), name="scan"
    )


def conv1d(s):
    x = s.tensor("X", s.few(), s.few(), s.many())
    w = s.tensor("W", s.some(), x.shape[1], s.pick(1, 3))
    return x, w, topi.nn.conv1d_ncw(x, w, s.pick(1, 2), s.pick(0, 1, 2), s.pick(1, 2))


def conv2d(s):
    x, window = s.image(), s.pick(1, 3)
    w = s.tensor("W", s.pick(2, 4, 8), x.shape[1], window, window)
    return x, w, topi.nn.relu(topi.nn.conv2d_nchw(x, w, s.pick(1, 2), s.pick(0, 1), 1))


def depthwise_conv2d(s):
    x = s.image()
    w = s.tensor("W", x.shape[1], s.pick(1, 2), 3, 3)
    return x, w, topi.nn.depthwise_conv2d_nchw(x, w, s.pick(1, 2), 1, 1)


def conv2d_transpose(s):
    x = s.tensor("X", 1, s.few(), s.pick(3, 4, 5), s.pick(3, 4, 5))
    w = s.tensor("W", x.shape[1], s.few(), 3, 3)
    return x, w, topi.nn.conv2d_transpose_nchw(x, w, (2, 2), s.pick(0, 1), "float32", (0, 0))


def pool2d(s):
    x, window, stride = s.image(), [s.pick(2, 3)] * 2, [s.pick(1, 2)] * 2
    return x, topi.nn.pool2d(x, window, stride, (1, 1), [s.pick(0, 1)] * 4, s.pick("max", "avg"))


def adaptive_pool(s):
    x = s.image()
    return x, topi.nn.adaptive_pool(x, (s.few(), s.few()), s.pick("max", "avg"))


def softmax(s):
    x = s.tensor("X", s.rows(), s.many())
    return x, s.pick(topi.nn.softmax, topi.nn.log_softmax)(x)


def layer_norm(s):
    x = s.tensor("X", s.rows(), s.many())
    gamma, beta = s.tensor("gamma", x.shape[1]), s.tensor("beta", x.shape[1])
    return x, gamma, beta, topi.nn.layer_norm(x, gamma, beta, [1])


def rms_norm(s):
    x = s.tensor("X", s.few(), s.rows(), s.many())
    w = s.tensor("W", x.shape[2])
    return x, w, topi.nn.rms_norm(x, w, [2])


def reduction(s):
    x = s.tensor("X", s.few(), s.rows(), s.many())
    return x, s.pick(topi.sum, topi.max, topi.min)(x, axis=s.pick(1, 2, (0, 2), (1, 2)))


def argmax(s):
    x = s.tensor("X", s.rows(), s.many())
    return x, topi.argmax(x, axis=s.pick(0, 1))


def transpose_reshape(s):
    x = s.tensor("X", s.some(), s.few(), s.many())
    y = topi.transpose(x, s.rng.sample(range(3), 3))
    return x, topi.reshape(y, (x.shape[2], x.shape[0] * x.shape[1]))


def concatenate(s):
    x = s.tensor("X", s.rows(), s.some())
    y = s.tensor("Y", x.shape[0], s.many())
    return x, y, topi.tanh(topi.concatenate([x, y], axis=1))


def pad_slice(s):
    x = s.tensor("X", s.many(), s.many())
    padded = topi.nn.pad(x, (s.few(), s.few()))
    return x, topi.strided_slice(padded, [1, 0], [9, 10], [s.few(), s.few()])


def resize(s):
    x, method = s.image(), s.pick("nearest_neighbor", "linear")
    # Extents that are powers of two make the scale exact, so that no rounding moves an index.
    return x, topi.image.resize2d(x, [0.0] * 4, (s.pick(4, 8), s.pick(8, 16)), method=method)


def embedding(s):
    table, ids = s.tensor("table", s.many(), s.many()), s.tensor("ids", s.rows(), dtype="int8")
    return table, ids, topi.take(table, topi.cast(ids, "int32"), 0, mode=s.pick("clip", "wrap"))


OPERATORS = [
    dense,
    dense_bias_relu,
    batch_matmul,
    half_matmul,
    int8_matmul,
    int4_matmul,
    attention,
    prefix_sum,
    conv1d,
    conv2d,
    depthwise_conv2d,
    conv2d_transpose,
    pool2d,
    adaptive_pool,
    softmax,
    layer_norm,
    rms_norm,
    reduction,
    argmax,
    transpose_reshape,
    concatenate,
    pad_slice,
    resize,
    embedding,
]
