"""Starting Ray on this machine's loopback alone, or joining a cluster with the user's own modules."""

import importlib.util
import logging
import os
import secrets
import site
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from joblib import cpu_count

OWN_PACKAGES = {"safe_control", "safe_envs", "safe_filters", "__main__"}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def require_extra() -> None:
    for package in ("ray", "torch", "tensorboardX"):
        if importlib.util.find_spec(package) is None:
            raise ModuleNotFoundError(
                f"training needs {package}: pip install 'safe-control[train]'", name=package
            )


@contextmanager
def own_address_is_loopback() -> Iterator[None]:
    """Keep Ray from finding this machine's address by way of a public DNS server."""
    from ray._private import ray_constants

    with patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
        yield


@contextmanager
def loopback_only() -> Iterator[None]:
    """Ray processes started inside contact nothing beyond this machine.

    Even with usage statistics off, Ray would post a report, and probe the clouds' metadata addresses
    unless the home folder has a cluster file. So its processes get a private home that has one.
    """
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, own_address_is_loopback():
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        variables = {
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_AUTH_TOKEN": secrets.token_hex(32),  # in place of a file in the home folder
            "RAY_worker_niceness": "0",  # by default, any other program would starve the workers
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        }
        forget_token = AuthenticationTokenLoader.instance().reset_cache
        with patch.dict(os.environ, variables):
            forget_token()
            try:
                yield
            finally:
                forget_token()


@contextmanager
def connected(address: str | None, modules: Iterable[str] = (), least_cpus: int = 1) -> Iterator[None]:
    """Use the Ray that is running, or join the cluster at `address`, or start a local one for the while."""
    import ray

    if ray.is_initialized():
        yield
        return
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    with ExitStack() as stack:
        stack.callback(ray.shutdown)
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            if address:
                runtime = {"env_vars": ONE_THREAD, "py_modules": _sources(modules) or None}  # [] fails
                ray.init(address, runtime_env=runtime, **options)
            else:
                home = str(Path.home())
                runtime = {"env_vars": ONE_THREAD | {"HOME": home}}
                stack.enter_context(loopback_only())
                stack.callback(ray.shutdown)  # before its home folder goes
                os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
                ray.init(
                    "local",
                    num_cpus=max(cpu_count(), least_cpus),
                    include_dashboard=False,
                    object_store_memory=1 << 29,
                    runtime_env=runtime,
                    _node_ip_address="127.0.0.1",
                    **options,
                )
                os.environ["HOME"] = home
        yield


def _sources(modules: Iterable[str]) -> list[str]:
    """The files and folders of those modules that are the user's own, not installed from a package."""
    sources = []
    for name in sorted({module.partition(".")[0] for module in modules} - OWN_PACKAGES):
        spec = importlib.util.find_spec(name)
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        sources += [
            place
            for place in places
            if place and not {"site-packages", "dist-packages"} & {*Path(place).parts}
        ]
    return sources


def map_over_ray(
    function: Callable[[Any], Any], items: Iterable[Any], address: str | None, modules: Iterable[str] = ()
) -> list[Any]:
    """Return [function(item) for item in items], computed on a cluster that also gets `modules`."""
    require_extra()
    import ray

    with connected(address, modules):
        task: Any = ray.remote(lambda item: function(item))
        return ray.get([task.remote(item) for item in items])
