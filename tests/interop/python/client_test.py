"""The official Python client, against the workspace in $KUBECONFIG, which serves Widgets."""

import json
import unittest
from datetime import UTC, datetime

from kubernetes import client, config, dynamic, utils, watch

WIDGETS = ("example.com", "v1", "default", "widgets")


def setUpModule():
    config.load_kube_config()


class ClientTest(unittest.TestCase):
    def refused(self, status, call, *arguments):
        with self.assertRaises(client.ApiException) as caught:
            call(*arguments)
        self.assertEqual(caught.exception.status, status)
        return json.loads(caught.exception.body)

    def test_discovery_has_what_the_models_require(self):
        self.assertEqual(client.VersionApi().get_code().major, "1")
        self.assertEqual(client.CoreApi().get_api_versions().versions, ["v1"])
        self.assertIn("example.com", [group.name for group in client.ApisApi().get_api_versions().groups])
        self.assertIn("secrets", [found.name for found in client.CoreV1Api().get_api_resources().resources])
        [crd] = client.ApiextensionsV1Api().list_custom_resource_definition().items
        self.assertEqual(crd.status.accepted_names.kind, "Widget")

    def test_a_built_in_through_its_life(self):
        core = client.CoreV1Api()
        metadata = client.V1ObjectMeta(name="life", finalizers=["example.com/a"])
        first = core.create_namespaced_config_map("default", client.V1ConfigMap(metadata=metadata, data={"a": "ü"}))
        merged = core.patch_namespaced_config_map("life", "default", {"metadata": {"finalizers": ["example.com/b"]}})
        self.assertCountEqual(merged.metadata.finalizers, ["example.com/a", "example.com/b"])
        self.assertEqual(merged.data, {"a": "ü"})
        stale = self.refused(409, core.replace_namespaced_config_map, "life", "default", first)
        self.assertEqual(stale["reason"], "Conflict")
        core.patch_namespaced_config_map("life", "default", [{"op": "remove", "path": "/metadata/finalizers"}])
        core.delete_namespaced_config_map("life", "default")
        self.refused(404, core.read_namespaced_config_map, "life", "default")

        events = watch.Watch().stream(
            core.list_namespaced_config_map,
            "default",
            field_selector="metadata.name=life",
            resource_version=first.metadata.resource_version,
            timeout_seconds=60,
        )
        self.assertEqual([next(events)["type"] for _ in range(3)], ["MODIFIED", "MODIFIED", "DELETED"])
        events.close()

    def test_pages_and_deleting_a_collection(self):
        core = client.CoreV1Api()
        for name in "abc":
            secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "labels": {"set": "x"}}}
            utils.create_from_dict(core.api_client, secret)
        first = core.list_namespaced_secret("default", label_selector="set=x", limit=2)
        token = first.to_dict()["metadata"]["_continue"]
        rest = core.list_namespaced_secret("default", label_selector="set=x", limit=2, _continue=token)
        self.assertEqual([[item.metadata.name for item in page.items] for page in (first, rest)], [["a", "b"], ["c"]])
        core.delete_collection_namespaced_secret("default", label_selector="set=x")
        self.assertEqual(core.list_namespaced_secret("default", label_selector="set=x").items, [])

    def test_custom_objects(self):
        custom = client.CustomObjectsApi()
        widget = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": {"size": 0}}
        invalid = self.refused(422, custom.create_namespaced_custom_object, *WIDGETS, widget)
        self.assertEqual(invalid["details"]["causes"][0]["field"], "spec.size")
        created = custom.create_namespaced_custom_object(*WIDGETS, widget | {"spec": {"size": 2**53 + 1}})
        self.assertEqual(created["spec"], {"size": 2**53 + 1, "color": "grey"})
        change = {"spec": {"color": "red"}, "status": {"ready": True}}
        patched = custom.patch_namespaced_custom_object_status(*WIDGETS, "w", change)
        self.assertEqual((patched["spec"]["color"], patched["status"]), ("grey", {"ready": True}))

    def test_the_dynamic_client_applies(self):
        widgets = dynamic.DynamicClient(client.ApiClient()).resources.get(api_version="example.com/v1", kind="Widget")

        def apply(manager, size, **options):
            body = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "d"}, "spec": {"size": size}}
            return widgets.server_side_apply(body=body, namespace="default", field_manager=manager, **options)

        apply("one", 1)
        self.assertRaises(dynamic.exceptions.ConflictError, apply, "two", 2)
        self.assertEqual(apply("two", 2, force_conflicts=True).spec.size, 2)

    def test_leases_keep_microseconds(self):
        time = datetime(2030, 1, 2, 3, 4, 5, 678901, UTC)
        lease = client.V1Lease(metadata=client.V1ObjectMeta(name="l"), spec=client.V1LeaseSpec(renew_time=time))
        self.assertEqual(client.CoordinationV1Api().create_namespaced_lease("default", lease).spec.renew_time, time)

    def test_tokens_and_reviews(self):
        request = client.AuthenticationV1TokenRequest(spec=client.V1TokenRequestSpec(audiences=["vault"]))
        token = client.CoreV1Api().create_namespaced_service_account_token("default", "default", request).status.token
        review = client.V1TokenReview(spec=client.V1TokenReviewSpec(token=token, audiences=["vault"]))
        user = client.AuthenticationV1Api().create_token_review(review).status.user
        self.assertEqual(user.username, "system:serviceaccount:default:default")
        question = client.V1SelfSubjectRulesReview(spec=client.V1SelfSubjectRulesReviewSpec(namespace="default"))
        rules = client.AuthorizationV1Api().create_self_subject_rules_review(question).status.resource_rules
        self.assertIn(["*"], [rule.verbs for rule in rules])


if __name__ == "__main__":
    unittest.main()
