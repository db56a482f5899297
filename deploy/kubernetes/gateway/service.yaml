# A port means the same broker on every replica, so any replica may take any connection.
apiVersion: v1
kind: Service
metadata:
  name: tenantry
spec:
  selector: { app.kubernetes.io/name: tenantry }
  ports:
    - { name: bootstrap, port: 9092 }
    - { name: broker-0, port: 9093 }
    - { name: broker-1, port: 9094 }
    - { name: broker-2, port: 9095 }
    - { name: broker-3, port: 9096 }
    - { name: broker-4, port: 9097 }
    - { name: broker-5, port: 9098 }
    - { name: broker-6, port: 9099 }
    - { name: broker-7, port: 9100 }
    - { name: broker-8, port: 9101 }
    - { name: broker-9, port: 9102 }
---
# Apart from the clients' Service, so that exposing that one does not expose the console and the metrics.
# Its name resolves to every replica, ready or not, which is what Prometheus needs.
apiVersion: v1
kind: Service
metadata:
  name: tenantry-admin
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: tenantry }
  ports:
    - { name: admin, port: 9644 }
---
# Any pod may log in as a client. The admin port is for Prometheus and for `kubectl port-forward`.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tenantry
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: tenantry }
  ingress:
    - ports:
        - { port: 9092, endPort: 9102 }
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
      ports:
        - { port: 9644 }
