apiVersion: v2
name: warren
description: A multi-tenant, Kubernetes-style control plane
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
