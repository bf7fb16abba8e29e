"""A Kopf operator for Widgets. It signs its work with $INSTANCE."""

import os

import kopf
import kubernetes

INSTANCE = os.environ["INSTANCE"]


def ensure_config_map(namespace: str, body: dict[str, object]) -> None:
    """Kopf may call a handler again, if it has not yet seen that the first call is recorded."""
    try:
        kubernetes.client.CoreV1Api().create_namespaced_config_map(namespace, body)
    except kubernetes.client.ApiException as error:
        if error.status != 409:
            raise


@kopf.index("widgets")
def sizes(namespace: str, spec: kopf.Spec, **_: object) -> dict[str, int]:
    return {namespace: spec["size"]}


@kopf.on.create("widgets")
def created(name: str, namespace: str, body: kopf.Body, **_: object) -> str:
    child = {"metadata": {"name": name}}
    kopf.adopt(child)
    ensure_config_map(namespace, child)
    kopf.info(body, reason="Provided", message="it has its ConfigMap")
    return INSTANCE


@kopf.on.update("widgets", field="spec.size", id="resized")
def resized(old: int, new: int, patch: kopf.Patch, **_: object) -> None:
    patch.status["resized"] = f"{INSTANCE}: {old} to {new}"


@kopf.timer("widgets", interval=0.5)
def total(namespace: str, sizes: kopf.Index[str, int], **_: object) -> int:
    return sum(sizes[namespace])


@kopf.on.delete("widgets")
def deleted(name: str, **_: object) -> None:
    ensure_config_map("default", {"metadata": {"name": f"farewell-{name}"}, "data": {"from": INSTANCE}})
