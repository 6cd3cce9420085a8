"""From a spec to a pod, at the restricted level of Pod Security."""

from collections.abc import Iterator, Mapping
from typing import Any

from nanoclaw.core.home import Home
from nanoclaw.core.sandbox import inside
from nanoclaw.core.sandbox.spec import Spec
from nanoclaw.drivers.container.runtimes import ALLOWANCE
from nanoclaw.drivers.kubernetes.settings import KubernetesSettings
from nanoclaw.drivers.kubernetes.volumes import location_of
from nanoclaw.drivers.runtime import POD_STREAMS, Runtime
from nanoclaw.drivers.streamed import folders

CONTAINER = "sandbox"
COMPONENT = {"app.kubernetes.io/component": "sandbox"}  # What the NetworkPolicy selects.
# `env -i` drops whatever variables the cluster and the image add.
RECEIVE, GIVE = (["/usr/bin/env", "-i", POD_STREAMS, part] for part in ("receive", "give"))


def manifest(
    name: str, labels: Mapping[str, str], spec: Spec, settings: KubernetesSettings, home: Home, runtime: Runtime
) -> dict[str, Any]:
    """Make the spec's folders ready, and return its pod."""
    volumes, mounts = zip(*_volumes(spec, settings, home, runtime), strict=True)
    memory_mb = 2 * spec.limits.memory_mb + ALLOWANCE if settings.runtime_class else spec.limits.memory_mb
    container = {
        "name": CONTAINER,
        "image": settings.image,
        "command": RECEIVE,
        "workingDir": "/",
        "volumeMounts": list(mounts),
        "terminationMessagePath": "/root/termination-log",  # A file of the node's with no size limit, so out of reach.
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "resources": {
            "requests": {
                "memory": f"{min(settings.request_memory_mb, memory_mb)}Mi",
                "cpu": str(settings.request_cpus),
            },
            "limits": {
                "memory": f"{memory_mb}Mi",
                "cpu": str(max(settings.cpus, settings.request_cpus)),
            },
        },
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
    }
    pod = {
        "containers": [container],
        "volumes": list({volume["name"]: volume for volume in volumes}.values()),
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "hostname": inside.HOSTNAME,
        "dnsPolicy": "None",
        "dnsConfig": {"nameservers": ["127.0.0.1"]},
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": inside.UID,
            "runAsGroup": inside.UID,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "runtimeClassName": settings.runtime_class or None,
        "nodeSelector": settings.node_selector,
        "tolerations": list(settings.tolerations),
        "imagePullSecrets": [{"name": secret} for secret in settings.pull_secrets],
    }
    metadata = {"name": name, "labels": {**settings.labels, **COMPONENT, **labels}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod}


def _volumes(
    spec: Spec, settings: KubernetesSettings, home: Home, runtime: Runtime
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield each volume with a mount of it."""
    runtime.install()
    needed = folders(spec, home)
    for number, (path, size) in enumerate(needed.scratch.items()):
        name = f"memory-{number}"
        yield (
            {"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": str(size)}},
            {"name": name, "mountPath": path},
        )
    names: dict[str, str] = {}  # The kubelet hangs on a claim that is named by two volumes.
    for mount in (*needed.mounts, *runtime.mounts()):
        location = location_of(mount, settings.claims, home)
        name = names.setdefault(location.claim, f"claim-{len(names)}")
        yield (
            {"name": name, "persistentVolumeClaim": {"claimName": location.claim}},
            {"name": name, "mountPath": mount.target, "subPath": location.path, "readOnly": not mount.writable},
        )
