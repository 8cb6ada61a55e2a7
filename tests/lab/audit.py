"""An API server's record of the requests that one user sends."""

import json


class AuditLog:
    """Start the cluster with `flags`. `rule` holds more fields of the policy's only rule."""

    def __init__(self, folder, user, **rule):
        self._log = folder / "audit.log"
        policy = {
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": ["ResponseStarted"],
            "rules": [{"level": "Metadata", "users": [user], **rule}],
        }
        (policy_file := folder / "audit.json").write_text(json.dumps(policy))
        self.flags = [f"--audit-policy-file={policy_file}", f"--audit-log-path={self._log}"]

    def events(self, stage="RequestReceived"):
        """A write's arrival is logged before its result can be read. Its completion may not be."""
        complete_lines = self._log.read_text().rpartition("\n")[0].splitlines()
        return [event for event in map(json.loads, complete_lines) if event["stage"] == stage]
