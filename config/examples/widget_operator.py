"""Gives each Widget a Secret. It is plain Kopf, and knows nothing of workspaces."""

import secrets

import kopf
import kubernetes


@kopf.on.create("widgets")
def provide(name: str, namespace: str, body: kopf.Body, patch: kopf.Patch, **_: object) -> None:
    child = {"metadata": {"name": name}, "stringData": {"password": secrets.token_hex()}}
    kopf.adopt(child)
    try:
        kubernetes.client.CoreV1Api().create_namespaced_secret(namespace, child)
    except kubernetes.client.ApiException as error:
        if error.status != 409:
            raise
    kopf.info(body, reason="Provided", message="it has its Secret")
    patch.status["phase"] = "Ready"


@kopf.on.delete("widgets")
def withdraw(logger: kopf.Logger, **_: object) -> None:
    logger.info("It is withdrawn")
