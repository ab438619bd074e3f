"""cbfpy's side of barrier.py, which runs this in the peer's own environment.

The set-up follows cbfpy's advice for a CPU, and the Panda is that of frax, a JAX dynamics library. The peer has
as many barriers as our filter, so it covers the arm with one of frax's spheres for each of our convex hulls.
Its times leave out reading the state. A batch takes the quicker of `vmap` and `lax.map`.
"""

import functools
import json
import os
import sys
import time
from importlib.metadata import version

import numpy as np

FLAGS = "--xla_cpu_multi_thread_eigen=false"
if not version("jax").startswith("0.4."):  # cbfpy also advises trying JAX 0.4.30, which lacks this scheduler
    FLAGS += " --xla_cpu_scheduler_type=CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"
os.environ.update(JAX_ENABLE_X64="1", JAX_PLATFORMS="cpu", OPENBLAS_NUM_THREADS="1", XLA_FLAGS=FLAGS)
GAIN = 10.0  # 1/s


def make_filter(problem, backend):
    import jax
    import jax.numpy as jnp
    from cbfpy import CBF, CBFConfig
    from frax.robots.franka_panda import load_panda

    robot, (low, high) = load_panda(), problem["limits"].T
    chosen = np.linspace(0, len(robot.flat_collision_radii) - 1, problem["shapes"]).round().astype(int)

    # Without this, cbfpy's checks at construction would compile one operation at a time.
    jit = functools.partial(jax.jit, static_argnums=0)

    class Panda(CBFConfig):
        @jit
        def f(self, z):
            return jnp.concatenate([z[7:], -self.g(z)[7:] @ robot.nonlinear_bias(z[:7], z[7:])])

        @jit
        def g(self, z):
            return jnp.vstack([jnp.zeros((7, 7)), robot.mass_matrix_inverse(robot.mass_matrix(z[:7]))])

        def h_1(self, z):
            return jnp.concatenate([problem["speed"] - z[7:], problem["speed"] + z[7:]])

        @jit
        def h_2(self, z):
            positions, radii = robot.link_collision_data(z[:7])
            distances = jnp.linalg.norm(positions[chosen, None] - problem["centers"], axis=2)
            gaps = distances - jnp.asarray(radii)[chosen, None] - problem["radius"]
            return jnp.concatenate([z[:7] - low, high - z[:7], gaps.ravel()])

        def alpha(self, h):
            return GAIN * h

        alpha_2 = alpha

    tolerance = 1e-5 if backend == "elastiqp" else 1e-3  # the loosest that it advises, and the default
    config = Panda(14, 7, -problem["efforts"], problem["efforts"], solver_tol=tolerance, backend=backend)
    return CBF.from_config(config)


def median_microseconds(function, states, actions):
    times = []
    for state, action in zip(states, actions, strict=True):
        start = time.perf_counter()
        np.asarray(function(state, action))
        times.append(time.perf_counter() - start)
    return 1e6 * np.median(times)


def main(path, backend, *inputs):
    problem = dict(np.load(path))
    start = time.perf_counter()
    import jax

    cbf = make_filter(problem, backend)
    single = jax.jit(lambda state, action: cbf.safety_filter(state, action))
    np.asarray(single(problem[f"{inputs[0]} states"][0], problem["efforts"]))
    times = {"start": time.perf_counter() - start, "barriers": cbf.num_cbf}
    batched = (
        jax.jit(jax.vmap(single)),
        jax.jit(lambda *batch: jax.lax.map(lambda pair: single(*pair), batch)),
    )
    size = int(problem["batch"])
    for kind in inputs:
        data = problem[f"{kind} states"], problem[f"{kind} actions"]
        batches = [array.reshape(size, -1, array.shape[1]).swapaxes(0, 1).copy() for array in data]
        quickest = min(median_microseconds(function, *batches) for function in batched)
        times[kind] = median_microseconds(single, *data), quickest / size
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
