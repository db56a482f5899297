apiVersion: v2
name: tenantry
description: A Kafka proxy that gives each team a private cluster, as a gateway or as an application's sidecar
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
