"""The API server's address and credentials, from a kubeconfig or the pod's service account.

The `kubernetes` package takes over 20 MB, so it is imported only when credentials are read.
"""

import base64
import copy
import math
import os
import time
import urllib.request
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from gslbdns.config.schema import KubernetesConfig
from gslbdns.kube.api.exec_plugin import PluginError, run_plugin
from gslbdns.model.fault import Fault, FaultError

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
REREAD_SECONDS = 60.0

KubeSettings = Any
"""The `kubernetes` package's Configuration."""


def find_kubeconfigs(named: str | None) -> list[Path]:
    """The named file, or else the existing files among $KUBECONFIG or ~/.kube/config."""
    if named:
        return [Path(named)]
    paths = map(os.path.expanduser, _search_path().split(os.pathsep))
    return [Path(path) for path in paths if os.access(path, os.F_OK)]


def find_login(config: KubernetesConfig) -> "PodLogin | KubeconfigLogin":
    """A kubeconfig takes precedence over the pod's service account."""
    if paths := find_kubeconfigs(config.kubeconfig):
        return KubeconfigLogin(paths, config.context)
    if os.environ.get("KUBERNETES_SERVICE_HOST") and not config.context:
        return PodLogin()
    problem = "there is no such kubeconfig"
    raise FaultError(Fault(_search_path(), problem, "name one, set KUBECONFIG, or run in a pod"))


def _search_path() -> str:
    return os.environ.get("KUBECONFIG") or "~/.kube/config"


class PodLogin:
    def __init__(self) -> None:
        self.server: str = self._read().host
        namespace = SERVICE_ACCOUNT / "namespace"
        self.namespace = namespace.read_text().strip() if namespace.exists() else "default"

    async def load(self) -> tuple[KubeSettings, float]:
        """The current credentials, and the seconds until they should be loaded again."""
        return self._read(), REREAD_SECONDS

    def _read(self) -> KubeSettings:
        from kubernetes.aio.client import Configuration
        from kubernetes.aio.config import ConfigException
        from kubernetes.aio.config.incluster_config import InClusterConfigLoader

        settings = Configuration()
        files = str(SERVICE_ACCOUNT / "token"), str(SERVICE_ACCOUNT / "ca.crt")
        try:
            InClusterConfigLoader(*files, try_refresh_token=False).load_and_set(settings)
        except (ConfigException, OSError) as error:
            remedy = "set automountServiceAccountToken: true on the pod, or name a kubeconfig"
            raise FaultError(Fault(str(SERVICE_ACCOUNT), _describe(error), remedy)) from error
        return settings


class KubeconfigLogin:
    """Fixes the context and server at the start, so `kubectl config use-context` has no effect."""

    def __init__(self, paths: list[Path], context: str | None) -> None:
        self._paths = paths
        self._place = os.pathsep.join(map(str, paths))
        self._context = context
        try:
            loader, self.server, _ = self._read()
            self.namespace: str = loader.current_context["context"].get("namespace") or "default"
        except Exception as error:
            raise self._unusable(error) from error

    async def load(self) -> tuple[KubeSettings, float]:
        from kubernetes.aio.client import Configuration

        settings, lifetime = Configuration(), REREAD_SECONDS
        try:
            loader, server, user = self._read()
            if server != self.server:
                raise self._fault(f"the server has changed to {server}", "restart to follow it")
            if user is not None:
                self._choose_credentials(user["user"].value)
                if user["user"].safe_get("exec"):
                    lifetime = await self._run_plugin(user)
            await loader.load_and_set(settings)
        except Exception as error:  # The loader validates nothing, so it may raise anything.
            raise self._unusable(error) from error
        settings.proxy = settings.proxy or proxy_for(self.server)
        if settings.proxy and not settings.proxy.lower().startswith(("http://", "https://")):
            raise self._fault("the proxy is not an HTTP one", "use an http:// proxy, or none")
        return settings, lifetime

    def _choose_credentials(self, fields: dict[str, Any]) -> None:
        """Keep only the credentials that kubectl would use. The package's precedence differs."""
        if urlsplit(self.server).scheme == "http":
            fields.clear()  # They would be sent unencrypted.
        if fields.get("as"):
            # Ignoring `as` would act with more rights than the context asks for.
            raise self._fault("impersonation (`as`) is not supported", "use a user without it")
        if fields.get("tokenFile"):
            fields.pop("token", None)
        fixed = ("token", "tokenFile", "username", "client-certificate", "client-certificate-data")
        if not fields.get("exec") or any(map(fields.get, fixed)):
            fields.pop("exec", None)

    def _read(self) -> tuple[Any, str, Any]:
        """The package's loader, the server's URL, and the user's entry if there is one."""
        from kubernetes.aio.config.kube_config import KubeConfigLoader

        # A copy, since a plugin's credential is written into it.
        merger = copy.deepcopy(_merged(tuple((str(p), p.read_bytes()) for p in self._paths)))
        if merger is None:
            raise self._fault("the kubeconfig is empty", "add a cluster, a user and a context")
        contexts = [entry["name"] for entry in merger.config.value["contexts"]]
        # As for kubectl, the first file that names a current context decides.
        currents = (file.get("current-context") for file in merger.config_files.values())
        self._context = self._context or next(filter(None, currents), None)
        if self._context not in contexts:
            problem = f"there is no context {self._context!r}" if self._context else "no context"
            choices = ", ".join(contexts)
            raise self._fault(problem, f"choose one of {choices}" if choices else "add one")
        loader = KubeConfigLoader(merger.config, self._context, config_base_path=None)
        context = loader.current_context["context"]
        server = merger.config["clusters"].get_with_name(context["cluster"])["cluster"]["server"]
        if urlsplit(server).scheme not in ("http", "https") or not urlsplit(server).hostname:
            raise self._fault(f"the server {server!r} is not a URL", "write https://HOST:PORT")
        users = {user["name"]: user for user in merger.config.value["users"]}
        if (name := context.get("user")) and name not in users:
            raise self._fault(f"there is no user {name!r}", "add it, or correct the context")
        return loader, server.rstrip("/"), users.get(name)

    async def _run_plugin(self, user: Any) -> float:
        """Replace `exec` with the plugin's credential, and return the seconds until its renewal.

        The package's loader would run the plugin too, but on a failure it continues anonymously.
        """
        plugin, fields = user["user"]["exec"], user["user"].value
        command = path = plugin["command"]
        if os.sep in command:
            path = str(Path(user.path).absolute().parent / command)
        try:
            status = await run_plugin(path, plugin.value)
        except (PluginError, OSError) as error:
            problem = f"the credential plugin {command!r} failed: {_describe(error)}"
            raise self._fault(problem, "install it, or log in again") from error
        if status.get("token"):
            fields["token"] = status["token"]
        for field, name in ("certificate", "Certificate"), ("key", "Key"):
            if pem := status.get(f"client{name}Data"):
                fields[f"client-{field}-data"] = base64.b64encode(pem.encode())
        del fields["exec"]
        if expiry := status.get("expirationTimestamp"):
            return (datetime.fromisoformat(expiry).timestamp() - time.time()) * 0.8
        return math.inf

    def _fault(self, problem: str, remedy: str) -> FaultError:
        return FaultError(Fault(self._place, problem, remedy))

    def _unusable(self, error: Exception) -> FaultError:
        if isinstance(error, FaultError):
            return FaultError(error.faults)
        problem = f"not a usable kubeconfig: {_describe(error)}"
        return self._fault(problem, "check it with `kubectl config view`")


def proxy_for(server: str) -> str | None:
    """The proxy that kubectl would use: $HTTPS_PROXY, except for loopback and $NO_PROXY."""
    url, named = urlsplit(server), urllib.request.getproxies()
    host, proxy = url.hostname or "", named.get(url.scheme)
    if not proxy or host == "localhost" or urllib.request.proxy_bypass(url.netloc):
        return None
    for entry in ("127.0.0.0/8", "::1", *named.get("no", "").split(",")):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return None
    return proxy if "://" in proxy else f"http://{proxy}"


@lru_cache(maxsize=1)
def _merged(files: tuple[tuple[str, bytes], ...]) -> Any:
    """The merged kubeconfigs, or None if all are empty. Cached, because parsing is slow."""
    from kubernetes.aio.config.kube_config import KubeConfigMerger

    # KubeConfigMerger silently skips a missing file, and crashes on an empty one.
    filled = [path for path, data in files if yaml.safe_load(data)]
    return KubeConfigMerger(os.pathsep.join(filled)) if filled else None


def _describe(error: Exception) -> str:
    """Describe `error` in one line, without quoting kubeconfig entries, which hold secrets."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"bad YAML at line {error.problem_mark.line + 1}"
    if isinstance(error, yaml.YAMLError | UnicodeError):
        return "it is not UTF-8 text"
    if isinstance(error, AttributeError | TypeError):
        return "a field has the wrong type"
    text = " ".join(str(error).split())
    return text.partition("/{")[0].rstrip(".") or type(error).__name__
