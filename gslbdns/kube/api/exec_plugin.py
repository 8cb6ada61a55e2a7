"""Runs a kubeconfig's `exec` credential plugin.

The `kubernetes` package's own runner has no timeout, hides the plugin's prompts, and deadlocks if
the plugin writes much to stderr.
"""

import asyncio
import contextlib
import json
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE, Process

from gslbdns.model.objects import Object

PLUGIN_SECONDS = 60.0
_QUOTED_BYTES = 500


class PluginError(Exception):
    """The message never quotes the plugin's stdout, which holds the credential."""


async def run_plugin(command: str, settings: Object) -> Object:
    """Returns the `status` of the plugin's ExecCredential: a token, a certificate, or both."""
    version, terminal = settings.get("apiVersion"), os.isatty(0)
    if not version:
        raise PluginError("its entry has no apiVersion")
    interactive = terminal and settings.get("interactiveMode") != "Never"
    if settings.get("interactiveMode") == "Always" and not terminal:
        raise PluginError("it needs a terminal")
    request = {"apiVersion": version, "kind": "ExecCredential"}
    environment = {
        **os.environ,
        **{each["name"]: each["value"] for each in settings.get("env") or ()},
        "KUBERNETES_EXEC_INFO": json.dumps(request | {"spec": {"interactive": interactive}}),
    }
    process = await asyncio.create_subprocess_exec(
        command,
        *settings.get("args") or (),
        env=environment,
        stdin=None if interactive else DEVNULL,
        stdout=PIPE,
        stderr=None if interactive else PIPE,
        # A new session lets its children be killed too, but detaches it from a terminal.
        start_new_session=not terminal,
    )
    return _status_in(await _output_of(process, grouped=not terminal), version)


async def _output_of(process: Process, *, grouped: bool) -> bytes:
    try:
        async with asyncio.timeout(PLUGIN_SECONDS):
            output, stderr = await process.communicate()
    except BaseException as error:
        await _kill(process, grouped)
        if isinstance(error, TimeoutError):
            raise PluginError(f"it did not finish in {PLUGIN_SECONDS:g} s") from None
        raise
    if process.returncode:
        tail = (stderr or b"")[-_QUOTED_BYTES:].decode(errors="replace")
        raise PluginError(f"it ended with status {process.returncode}: {tail}".rstrip(": \n"))
    return output


async def _kill(process: Process, grouped: bool) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError, TimeoutError):
        if grouped:
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
        async with asyncio.timeout(1):  # A surviving child may hold the pipes open.
            await process.communicate()


def _status_in(output: bytes, version: str) -> Object:
    try:
        credential = json.loads(output)
        printed, status = credential["apiVersion"], dict(credential["status"])
    except (ValueError, KeyError, TypeError):
        raise PluginError("it did not print an ExecCredential") from None
    if printed != version:
        raise PluginError(f"it speaks {printed}, and its entry asks for {version}")
    certificate, key = status.get("clientCertificateData"), status.get("clientKeyData")
    if bool(certificate) != bool(key) or not (key or status.get("token")):
        raise PluginError("it printed neither a token alone nor a certificate with its key")
    return status
