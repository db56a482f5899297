"""Typical traffic for a profile-guided build. It needs no Kafka, so it can run wherever the proxy is built."""
