"""A replica's source while the Kubernetes API is down."""

import json

from tests.lab.ports import free_port


def unreachable_source(folder):
    """The config's `source` for a replica in `folder`. Nothing listens at its server's port."""
    kubeconfig = {
        "current-context": "down",
        "contexts": [{"name": "down", "context": {"cluster": "down"}}],
        "clusters": [{"name": "down", "cluster": {"server": f"http://127.0.0.1:{free_port()}"}}],
        "users": [],
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    return {"kubernetes": {"kubeconfig": "kubeconfig"}}
