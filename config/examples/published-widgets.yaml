# For the service cluster: offers its Widgets, and brings back the Secret that its operator makes for each.
apiVersion: syncagent.kcp.io/v1alpha1
kind: PublishedResource
metadata: {name: widgets}
spec:
  resource: {apiGroup: example.com, kind: Widget}
  related:
    - identifier: login
      origin: service
      version: v1
      resource: secrets
      cleanup: true
      object:
        template: {template: "{{ .Object.metadata.name }}-login"}
