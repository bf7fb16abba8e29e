apiVersion: v2
name: warren-sync-agent
description: Offers this cluster's APIs to the workspaces of Warren or kcp
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
