{{- if .Values.certManager.enabled }}
{{- $name := include "warren.name" . }}
{{- $hosts := include "warren.hosts" . | fromJson }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "warren.metadata" (list . "-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "warren.metadata" (list . "-ca") | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-ca
{{- range list "ca" "service-accounts" }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "warren.metadata" (list $ (print "-" .)) | nindent 2 }}
  {{- include "warren.keep" $ | nindent 2 }}
spec:
  secretName: {{ $name }}-{{ . }}
  issuerRef: {name: {{ $name }}-self-signed}
  commonName: {{ $name }}-{{ . }}
  isCA: {{ eq . "ca" }}
  duration: 87600h
  # A new key would break every kubeconfig, or every token.
  privateKey: {algorithm: ECDSA, size: 256, encoding: PKCS8, rotationPolicy: Never}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "warren.metadata" (list . "-serving") | nindent 2 }}
spec:
  secretName: {{ $name }}-serving
  issuerRef: {name: {{ $name }}-ca}
  commonName: localhost
  dnsNames: {{ toJson $hosts.names }}
  ipAddresses: {{ toJson $hosts.addresses }}
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, encoding: PKCS8, rotationPolicy: Always}
{{- if eq .Values.mode "sharded" }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "warren.metadata" (list . "-front-proxy") | nindent 2 }}
spec:
  secretName: {{ $name }}-front-proxy
  issuerRef: {name: {{ $name }}-ca}
  commonName: front-proxy
  usages: [digital signature, client auth]
  privateKey: {algorithm: ECDSA, size: 256, encoding: PKCS8, rotationPolicy: Always}
{{- end }}
{{- end }}
