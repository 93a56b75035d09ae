"""What a process says when the private parts of JAX are not as they were. Nothing connects."""

import sys

import jax
import jax.extend.backend
import pytest

from bayescrowd.errors import BayescrowdError
from bayescrowd.runtime.distributed import cluster


@pytest.mark.parametrize("change", ["module", "name", "arguments"])
def test_a_change_in_private_jax_is_explained(monkeypatch, change):
    def start_backend(name, factory, **_):
        try:
            factory()
        except Exception as error:
            raise RuntimeError(f"Unable to initialize backend 'cpu': {error}")  # noqa: B904
        pytest.fail("The backend started.")

    monkeypatch.setattr(jax.extend.backend, "register_backend_factory", start_backend)
    if change == "module":
        monkeypatch.setitem(sys.modules, "jax._src.distributed", None)
    elif change == "name":
        monkeypatch.delattr("jax._src.xla_bridge.make_cpu_client")
    else:
        monkeypatch.setattr("jax._src.lib._jax.make_gloo_tcp_collectives", lambda: None)
    with pytest.raises(BayescrowdError, match=f"in JAX {jax.__version__} .* Drop --processes"):
        cluster.join("127.0.0.1:1", "127.0.0.1", 2, 0)
